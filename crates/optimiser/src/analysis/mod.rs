//! Side tables and questions about a function. Nothing here changes one.

pub mod aliasing;
pub mod cost;
pub mod dependence;
pub mod facts;
pub mod interval;
pub mod linear;
pub mod reduction;
pub mod shape;
