//! The `etherparse` crate's view of an Ethernet frame.

use std::net::IpAddr;

use etherparse::{LinkSlice, NetSlice, SlicedPacket, TransportSlice};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// Packet tools keep what they cannot decode as raw bytes. So it refuses nothing, and has no view of
/// a frame that it finds malformed.
#[expect(clippy::unnecessary_wraps, reason = "it is one of the readers")]
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let mut fields = vec![("length", Value::from(request.input.len() as u64))];
    if let Ok(packet) = SlicedPacket::from_ethernet(&request.input) {
        fields.extend(addresses(&packet));
        let ports = match &packet.transport {
            Some(TransportSlice::Udp(it)) => vec![it.source_port(), it.destination_port()],
            Some(TransportSlice::Tcp(it)) => vec![it.source_port(), it.destination_port()],
            _ => Vec::new(),
        };
        fields.extend(["sport", "dport"].into_iter().zip(ports.into_iter().map(Value::from)));
    }
    answer.value = Value::record(fields);
    Ok(())
}

fn addresses(packet: &SlicedPacket) -> Vec<(&'static str, Value)> {
    let mut fields = Vec::new();
    if let Some(LinkSlice::Ethernet2(it)) = &packet.link {
        let ends = [it.source(), it.destination()].map(Value::bytes);
        fields.extend(["ether_src", "ether_dst"].into_iter().zip(ends));
    }
    let ends: [IpAddr; 2] = match &packet.net {
        Some(NetSlice::Ipv4(it)) => [it.header().source().into(), it.header().destination().into()],
        Some(NetSlice::Ipv6(it)) => [it.header().source().into(), it.header().destination().into()],
        _ => return fields,
    };
    let packed = |address| match address {
        IpAddr::V4(it) => Value::bytes(it.octets()),
        IpAddr::V6(it) => Value::bytes(it.octets()),
    };
    fields.extend(["src", "dst"].into_iter().zip(ends.map(packed)));
    fields
}
