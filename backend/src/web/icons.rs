//! The icons of the portal's own pages, from Lucide. Each stands beside words that say the same.

macro_rules! icons {
    ($($name:ident = $drawing:ident,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Icon {
            $($name,)*
        }

        impl Icon {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            fn shapes(self) -> &'static str {
                match self {
                    $(Self::$name => icondata_lu::$drawing.data,)*
                }
            }
        }
    };
}

icons! {
    Account = LuCircleUser,
    Admin = LuSettings,
    Audit = LuScrollText,
    Benchmarks = LuGauge,
    Calendar = LuCalendar,
    Checks = LuShieldCheck,
    Code = LuCode,
    Curves = LuChartSpline,
    Desktop = LuMonitor,
    Diagnosis = LuStethoscope,
    Docs = LuBookOpen,
    Failed = LuCircleX,
    Files = LuFolder,
    Fine = LuCircleCheck,
    Guide = LuCompass,
    Health = LuHeartPulse,
    Import = LuUpload,
    Jobs = LuList,
    Link = LuExternalLink,
    News = LuNewspaper,
    Notebook = LuNotebookPen,
    Notices = LuBell,
    People = LuUsers,
    Projects = LuFolderKanban,
    Requests = LuInbox,
    Search = LuSearch,
    Sessions = LuAppWindow,
    SignOut = LuLogOut,
    Software = LuPackage,
    Status = LuActivity,
    Storage = LuHardDrive,
    Submit = LuPlay,
    Systems = LuServer,
    Templates = LuLayoutTemplate,
    Workflows = LuWorkflow,
    Terminal = LuSquareTerminal,
    Usage = LuChartColumn,
    Warning = LuTriangleAlert,
}

/// One drawing that holds every icon, each under its name. Pages only refer to it.
pub(super) fn sprite() -> String {
    let symbol = |icon: &Icon| {
        format!(r#"<symbol id="{icon:?}" viewBox="0 0 24 24">{}</symbol>"#, icon.shapes())
    };
    let symbols: String = Icon::ALL.iter().map(symbol).collect();

    format!(r#"<svg xmlns="http://www.w3.org/2000/svg">{symbols}</svg>"#)
}
