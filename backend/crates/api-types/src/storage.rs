//! Storage tiers and quotas.
