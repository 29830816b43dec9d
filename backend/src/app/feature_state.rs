//! What features keep in memory. It is found by its type, so the app need not know the features.

use std::{
    any::{self, Any, TypeId},
    collections::HashMap,
};

/// The features' states, one of each type. `server::lifecycle::open` puts them in.
#[derive(Default)]
pub struct FeatureState(HashMap<TypeId, Box<dyn Any + Send + Sync>>);

impl FeatureState {
    pub fn insert<T: Any + Send + Sync>(&mut self, state: T) {
        self.0.insert(TypeId::of::<T>(), Box::new(state));
    }

    /// The state of a feature that a site can leave off.
    pub fn find<T: Any>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// The state of a feature that is always on.
    pub fn get<T: Any>(&self) -> &T {
        self.find().unwrap_or_else(|| panic!("the server left out {}", any::type_name::<T>()))
    }
}
