//! The view of `std::net`, and of the `ipnet` crate for networks.

use std::net::{IpAddr, Ipv4Addr};

use bstr::ByteSlice;
use ipnet::{IpNet, IpSubnets, Ipv4Subnets, Ipv6Subnets};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// As in `ipaddress_target.py`.
const MOST: usize = 12;

/// With its zone, of which RFC 4007 says little, and `std::net` nothing.
fn address(text: &str) -> Outcome<(IpAddr, Option<&str>)> {
    Ok(match text.split_once('%') {
        Some((_, zone)) if zone.is_empty() || zone.contains(['%', '/']) => Err("a bad zone")?,
        Some((text, zone)) => (IpAddr::V6(text.parse()?), Some(zone)),
        None => (text.parse()?, None),
    })
}

/// After the slash comes a length, a net mask or a host mask.
fn interface(text: &str) -> Outcome<IpNet> {
    let Some((text, mask)) = text.split_once('/') else { return Ok(address(text)?.0.into()) };
    let address = address(text)?.0;
    let length = if mask.bytes().all(|it| it.is_ascii_digit()) {
        mask.parse()?
    } else if address.is_ipv4() {
        let mask: Ipv4Addr = mask.parse()?;
        ipnet::ipv4_mask_to_prefix(mask).or_else(|_| ipnet::ipv4_mask_to_prefix(!mask))?
    } else {
        return Err("a bad prefix length".into());
    };
    Ok(IpNet::new(address, length)?)
}

fn packed(address: IpAddr) -> Value {
    match address {
        IpAddr::V4(it) => Value::bytes(it.octets()),
        IpAddr::V6(it) => Value::bytes(it.octets()),
    }
}

fn listed(networks: impl IntoIterator<Item = IpNet>) -> Value {
    let pair = |it: IpNet| Value::list([packed(it.network()), it.prefix_len().into()]);
    Value::list(networks.into_iter().take(MOST).map(pair))
}

pub fn read_address(request: &Request, answer: &mut Observation) -> Outcome {
    let (address, zone) = address(request.input.to_str()?)?;
    let plain = address.to_canonical();
    let is_link_local = match plain {
        IpAddr::V4(it) => it.is_link_local(),
        IpAddr::V6(it) => it.is_unicast_link_local(),
    };
    let mut fields = vec![
        ("packed", packed(address)),
        ("scope_id", zone.map_or(Value::None, Value::text)),
        ("ipv4_mapped", if plain == address { Value::None } else { packed(plain) }),
        ("is_loopback", Value::Flag(plain.is_loopback())),
        ("is_multicast", Value::Flag(plain.is_multicast())),
        ("is_unspecified", Value::Flag(plain.is_unspecified())),
        ("is_link_local", Value::Flag(is_link_local)),
    ];
    // RFC 5952, section 5, only recommends the dotted form of a mapped address.
    if plain == address {
        let zone = zone.map(|it| format!("%{it}")).unwrap_or_default();
        fields.push(("compressed", Value::text(format!("{address}{zone}"))));
    }
    answer.value = Value::record(fields);
    Ok(())
}

pub fn read_network(request: &Request, answer: &mut Observation) -> Outcome {
    let net = interface(request.input.to_str()?)?;
    if !request.call.options.contains_key("strict") && net != net.trunc() {
        return Err("it has host bits set".into());
    }
    let halves = net.subnets(net.max_prefix_len().min(net.prefix_len() + 1))?;
    answer.value = Value::record([
        ("network_address", packed(net.network())),
        ("prefixlen", net.prefix_len().into()),
        ("broadcast_address", packed(net.broadcast())),
        ("netmask", packed(net.netmask())),
        ("hostmask", packed(net.hostmask())),
        ("ip", packed(net.addr())),
        ("supernet", listed([net.supernet().unwrap_or(net)])),
        ("subnets", listed(halves)),
    ]);
    Ok(())
}

/// Networks with spaces between them. Those of another version than the first are left out.
pub fn read_several(request: &Request, answer: &mut Observation) -> Outcome {
    let words = request.input.to_str()?.split(' ');
    let mut nets = words.map(|it| Ok(interface(it)?.trunc())).collect::<Outcome<Vec<_>>>()?;
    let first = nets[0];
    nets.retain(|it| it.max_prefix_len() == first.max_prefix_len());
    let last = nets[nets.len() - 1];
    let ends = (first.network().min(last.network()), first.broadcast().max(last.broadcast()));
    let range: IpSubnets = match ends {
        (IpAddr::V4(start), IpAddr::V4(end)) => Ipv4Subnets::new(start, end, 0).into(),
        (IpAddr::V6(start), IpAddr::V6(end)) => Ipv6Subnets::new(start, end, 0).into(),
        _ => return Err("the versions differ".into()),
    };
    answer.value = Value::record([
        ("contains", Value::Flag(first.contains(&last.network()))),
        ("subnet_of", Value::Flag(last.contains(&first))),
        ("supernet_of", Value::Flag(first.contains(&last))),
        ("overlaps", Value::Flag(first.contains(&last) || last.contains(&first))),
        ("collapsed", listed(IpNet::aggregate(&nets))),
        ("summarized", listed(range)),
    ]);
    Ok(())
}
