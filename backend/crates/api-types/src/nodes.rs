//! Nodes, partitions and reservations.
