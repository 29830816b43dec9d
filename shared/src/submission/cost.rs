//! What a job costs if it runs to its time limit.

use serde::{Deserialize, Serialize};

/// The centre's currency for one hour of each. They add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Rates {
    pub core_hour: Option<f64>,
    pub gpu_hour: Option<f64>,
    pub node_hour: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cost {
    pub core_hours: f64,
    pub gpu_hours: f64,
    pub node_hours: f64,
    /// In `currency`. `null` for a system that has no rates.
    pub units: Option<f64>,
    pub currency: String,
}

impl Cost {
    pub fn nothing(rates: Option<Rates>, currency: &str) -> Self {
        Self { units: rates.map(|_| 0.0), currency: currency.to_owned(), ..Self::default() }
    }

    pub fn add(&mut self, amounts: [u64; 3], hours: f64, rates: Option<Rates>) {
        self.add_hours(amounts.map(|amount| amount as f64 * hours), rates);
    }

    pub fn add_hours(&mut self, [cores, gpus, nodes]: [f64; 3], rates: Option<Rates>) {
        self.core_hours += cores;
        self.gpu_hours += gpus;
        self.node_hours += nodes;

        if let Some(rates) = rates {
            let parts =
                [(cores, rates.core_hour), (gpus, rates.gpu_hour), (nodes, rates.node_hour)];
            let price: f64 = parts.iter().map(|(hours, rate)| hours * rate.unwrap_or(0.0)).sum();
            *self.units.get_or_insert(0.0) += price;
        }
    }
}
