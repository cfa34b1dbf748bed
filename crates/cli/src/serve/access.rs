//! Who may use the page.

use std::net::{IpAddr, SocketAddr};

pub struct Access {
    /// This machine's addresses that the server answers at, loopback last.
    addresses: Vec<IpAddr>,
    port: u16,
    /// 122 random bits, when the link alone must let its holder in.
    token: Option<String>,
}

impl Access {
    pub fn new(bound: SocketAddr, with_token: bool) -> std::io::Result<Self> {
        let mut addresses = vec![bound.ip()];
        if bound.ip().is_unspecified() {
            let own = if_addrs::get_if_addrs()?.into_iter().map(|interface| interface.ip());
            addresses = own.filter(|address| address.is_ipv4() == bound.is_ipv4()).collect();
            addresses.sort_by_key(IpAddr::is_loopback);
        }
        let token = with_token.then(|| uuid::Uuid::new_v4().simple().to_string());
        Ok(Self { addresses, port: bound.port(), token })
    }

    /// What a link needs after its `?`.
    pub fn query(&self) -> String {
        self.token.as_ref().map(|token| format!("token={token}")).unwrap_or_default()
    }

    pub fn links(&self) -> Vec<String> {
        let link =
            |&address: &IpAddr| format!("http://{}/?{}", SocketAddr::new(address, self.port), self.query());
        self.addresses.iter().map(|address| link(address).trim_end_matches('?').into()).collect()
    }

    /// Checks a request's `Host` and `Origin` headers, and its token.
    pub fn admit(
        &self,
        host: Option<&str>,
        origin: Option<&str>,
        token: Option<&str>,
    ) -> Result<(), &'static str> {
        let host =
            host.filter(|host| self.is_own(host)).ok_or("Use the link that `retrim serve` printed.")?;
        if origin.is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err("Requests from other sites are refused.");
        }
        match &self.token {
            Some(own) if !same_secret(own, token.unwrap_or_default()) => Err(
                "This link is incomplete or has ended. Scan the code, or use the link, that `retrim serve` shows now.",
            ),
            _ => Ok(()),
        }
    }

    /// Any other name could be pointed at this machine by a foreign site. Any port will do, for tunnels.
    fn is_own(&self, host: &str) -> bool {
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || self.addresses.contains(&address),
            Err(_) => name.eq_ignore_ascii_case("localhost"),
        }
    }
}

/// Takes as long wherever the two differ.
fn same_secret(own: &str, given: &str) -> bool {
    own.len() == given.len() && own.bytes().zip(given.bytes()).fold(0, |differ, (a, b)| differ | (a ^ b)) == 0
}
