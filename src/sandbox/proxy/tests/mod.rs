//! Every address that is dialled here is a loopback server of the test's own.

mod connections;
mod forwarding;
mod parents;
mod routes;
mod rules;
mod support;
