//! Whether a host with a local connection is the machine that kerntune runs on.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use super::deadline::within;

const LOOKUP_LIMIT: Duration = Duration::from_secs(5);

/// What the inventory calls a host that it reaches by `ansible_connection=local`.
#[derive(Clone)]
pub struct LocalClaim {
    pub name: String,
    /// Its `ansible_host`.
    pub address: Option<String>,
}

impl LocalClaim {
    /// The name or address that belongs to another machine. A name that nothing resolves is taken for an alias.
    pub fn elsewhere(&self) -> Option<&str> {
        let uname = rustix::system::uname();
        let own = uname.nodename().to_string_lossy();
        let address = self.address.as_ref().unwrap_or(&self.name);
        if address == "localhost" || *address == own {
            return None;
        }
        let wanted = (address.clone(), 9);
        let found =
            within(Instant::now() + LOOKUP_LIMIT, move || wanted.to_socket_addrs().map(Vec::from_iter));
        let is_here = match found {
            Ok(Ok(addresses)) => addresses.into_iter().any(is_own_address),
            Ok(Err(_)) => self.address.is_none() || differ_by_domain_alone(address, &own),
            Err(_) => false,
        };
        (!is_here).then_some(address)
    }
}

/// The route to one's own address starts from that address. Connecting a UDP socket finds it, and sends nothing.
fn is_own_address(address: SocketAddr) -> bool {
    let any = if address.is_ipv4() { IpAddr::from([0_u8; 4]) } else { IpAddr::from([0_u8; 16]) };
    let source =
        UdpSocket::bind((any, 0)).and_then(|socket| socket.connect(address).and(socket.local_addr()));
    address.ip().is_loopback() || source.is_ok_and(|source| source.ip() == address.ip())
}

/// Whether one name is the other without its domain. `db1` matches `db1.prod`, but `db1.staging` does not.
pub fn differ_by_domain_alone(one: &str, other: &str) -> bool {
    let is_short_for = |short: &str, long: &str| long.split('.').next() == Some(short);
    is_short_for(one, other) || is_short_for(other, one)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_host_of_another_domain_is_not_this_machine() {
        let names = [("db1", "db1.prod"), ("db1.prod", "db1"), ("db1.staging", "db1.prod"), ("db1", "db10")];
        let alike = names.map(|(one, other)| super::differ_by_domain_alone(one, other));
        assert_eq!(alike, [true, true, false, false]);
    }
}
