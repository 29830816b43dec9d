//! What to try about a finding, cheapest first.

use super::Check;

pub(super) fn steps(check: Check, subject: &str) -> &'static [&'static str] {
    match check {
        Check::PcieWidth => &[
            "Is it by design? A slot may be wired for fewer lanes, or shared by two cards. If so, put that width in the record.",
            "Reseat the card. This is the usual cure.",
            "Check the riser against a like node's.",
            "Swap the card with another node's, and see whether the fault follows it.",
        ],
        Check::PcieSpeed => &[
            "Check the slot's PCIe generation in the BIOS. If the slot is older than the card, put its speed in the record.",
            "Reseat the card, check the riser, and then swap the card.",
        ],
        Check::CardCount | Check::GpuCount => &[
            "Drain the node, and look in dmesg for a device that fell off the bus.",
            "Cut the power and start it again. Then reseat the card and its power cable.",
        ],
        Check::PortState => &[
            "Polling or Offline: check the cable and the switch port. Init: check the subnet manager. No port: load the driver.",
            "If the port is not cabled, give the number of cards in use in the record.",
        ],
        Check::PortRate | Check::PortErrors | Check::LinkQuality => {
            &["Reseat the cable at both ends.", "Try another cable, and then another switch port."]
        }
        Check::GpuTemperature => &["Check the fans, the airflow and the inlet temperature."],
        Check::GpuMemory => &[
            "Drain the node: results from this GPU may be wrong.",
            "Reset the GPU, so that it retires the bad memory. If errors come back, replace it.",
        ],
        Check::Setting if subject.starts_with("BIOS") => &[
            "Drain the node, and give it the BIOS version and settings of its peers.",
            "If the difference is meant, acknowledge it, or put the value in the record.",
        ],
        Check::Setting => &[
            "Bring the node in line with its peers: it may have missed an update or a reboot.",
            "If the difference is meant, acknowledge it, or put the value in the record.",
        ],
        Check::CoreCount => &["Look for cores that are offline, or turned off in the BIOS."],
        Check::Mount => &[
            "Drain the node, check its link to the file servers, and mount the tier again.",
            "If the tier is a symbolic link, give the probe --mount with its path.",
        ],
        Check::Load => &[
            "Look for a job with more threads than cores, and for processes stuck on a file system.",
        ],
        Check::StrayProcess => &[
            "Find out what it is: often a left-over MPI run or a screen saver.",
            "End it. If it belongs there, give the probe --ignore with its name.",
        ],
        Check::Unreadable => {
            &["Run the probe or the tool on the node as root, and see what it says."]
        }
        Check::Silent => {
            &["Check that the node is up, that the probe runs, and that it can reach the portal."]
        }
    }
}
