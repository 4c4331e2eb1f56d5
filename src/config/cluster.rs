//! The values of the parameters of cluster mode.

use super::Config;
use super::syntax::{Choice, Syntax};
use crate::text::name;

/// How far the cluster bus lies above the client port, unless it is given one.
pub const BUS_PORT_OFFSET: u16 = 10_000;

/// How clients are told where a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndpointType {
    Ip,
    Hostname,
    Unknown,
}

pub const ENDPOINT_TYPES: Choice<EndpointType> = Choice(&[
    ("ip", EndpointType::Ip),
    ("hostname", EndpointType::Hostname),
    ("unknown-endpoint", EndpointType::Unknown),
]);

/// Up to 255 letters, digits and these signs.
pub struct Name(pub &'static str);

impl Syntax<String> for Name {
    fn parse(&self, text: &[u8], _: &String) -> Result<String, String> {
        let name = name::parse(text, self.0).filter(|name| name.len() < 256);
        name.map(String::from).ok_or_else(|| format!("expected {}", self.describe()))
    }

    fn print(&self, value: &String) -> Vec<u8> {
        value.clone().into()
    }

    fn describe(&self) -> String {
        format!("up to 255 letters, digits and `{}`", self.0)
    }
}

impl Config {
    /// The port of the cluster bus, unless the client port leaves no room for one above it.
    pub fn bus_port(&self) -> Option<u16> {
        match (self.cluster_port, if self.tls_cluster { self.tls_port } else { self.port }) {
            (0, 0) => None,
            (0, client) => client.checked_add(BUS_PORT_OFFSET),
            (given, _) => Some(given),
        }
    }

    /// Why these settings cannot be those of a cluster node.
    pub fn cluster_conflict(&self) -> Option<&'static str> {
        if !self.cluster_enabled {
            None
        } else if self.replicaof.is_some() {
            Some("'replicaof' is not allowed in cluster mode; use CLUSTER REPLICATE")
        } else if self.bus_port().is_none() {
            Some("the cluster bus needs 'cluster-port', or a client port from 1 to 55535")
        } else if self.cluster_announce_ip.as_ref().is_some_and(|host| host.len() > 45) {
            Some("'cluster-announce-ip' has at most 45 characters; use 'cluster-announce-hostname'")
        } else {
            None
        }
    }
}
