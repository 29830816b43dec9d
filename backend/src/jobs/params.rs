//! The parts of an address that the pages and the API both read.

use hpc_portal_api_types::jobs::OutputStream;
use hpc_portal_shared::names::SystemName;
use serde::Deserialize;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
pub struct SystemPath {
    #[param(value_type = String, example = "castor")]
    pub system: SystemName,
}

#[derive(Deserialize, IntoParams)]
pub struct JobPath {
    #[param(value_type = String, example = "castor")]
    pub system: SystemName,
    /// A job or a whole array (`42`), one task of an array (`42_7`), or a component of a heterogeneous job (`42+1`).
    pub id: String,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct OutputQuery {
    /// A job that has one file gives it for both.
    #[param(inline)]
    pub stream: OutputStream,
    /// Gives the whole file, byte for byte.
    pub download: bool,
}
