//! Arithmetic on IP networks.

use super::args::{Args, BOOL, Outcome, STRING, STRINGS, bad, failed, number, string};
use super::{Builtin, builtin};
use crate::eval::Evaluator;
use crate::value::{Type, Value};
use dashu_int::IBig;
use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("cidrhost", &[string("prefix"), number("hostnum")], STRING, host),
    builtin("cidrnetmask", &[string("prefix")], STRING, netmask),
    builtin("cidrsubnet", &[string("prefix"), number("newbits"), number("netnum")], STRING, subnet),
    builtin("cidrsubnets", &[string("prefix")], STRINGS, subnets).variadic(number("newbits")),
    builtin(
        "cidrcontains",
        &[string("containing_prefix"), string("contained_ip_or_prefix")],
        BOOL,
        contains,
    )
    .may_return_null(),
];

/// The IPv6 network `::ffff:0:0/96`, in which IPv4 addresses are kept.
const IPV4: u128 = 0xffff << 32;

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    host_bits: u32,
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// Leading zeros are allowed, and mean nothing.
fn digits<T: TryFrom<u32>>(text: &str, radix: u32) -> Option<T> {
    if text.starts_with('+') {
        return None;
    }
    u32::from_str_radix(text, radix).ok()?.try_into().ok()
}

fn parse_ipv4(text: &str) -> Option<Ipv4Addr> {
    let octets = text.split('.').map(|octet| digits(octet, 10)).collect::<Option<Vec<u8>>>()?;
    <[u8; 4]>::try_from(octets).ok().map(Ipv4Addr::from)
}

/// The address, and the number of bits in the form that it is written in.
fn parse_address(text: &str) -> Option<(u128, u32)> {
    if !text.contains(':') {
        return Some((IPV4 | u128::from(parse_ipv4(text)?.to_bits()), 32));
    }
    let without_zeros = |group: &str| match group {
        "" => Some(String::new()),
        _ if group.contains('.') => parse_ipv4(group).map(|address| address.to_string()),
        _ => digits::<u16>(group, 16).map(|group| format!("{group:x}")),
    };
    let groups = text.split(':').map(without_zeros).collect::<Option<Vec<_>>>()?;
    Some((groups.join(":").parse::<Ipv6Addr>().ok()?.to_bits(), 128))
}

fn show(address: u128) -> String {
    Ipv6Addr::from_bits(address).to_canonical().to_string()
}

impl Network {
    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let (address, bits) = parse_address(address)?;
        let host_bits = bits.checked_sub(digits(length, 10)?)?;
        Some(Self { first: address & !low_bits(host_bits), host_bits })
    }

    fn of(args: &[Value]) -> Outcome<Self> {
        let text = args.text(0)?;
        Self::parse(text)
            .ok_or_else(|| bad(0, format!("{text:?} is not a network such as 10.0.0.0/16")))
    }

    fn is_ipv4(self) -> bool {
        self.first & !low_bits(32) == IPV4
    }

    fn bits(self) -> u32 {
        if self.is_ipv4() { 32 } else { 128 }
    }

    fn last(self) -> u128 {
        self.first | low_bits(self.host_bits)
    }

    /// The host bits that are left when the argument at `index` extends the prefix.
    fn extended(self, args: &[Value], index: usize) -> Outcome<u32> {
        let left = i64::from(self.host_bits).saturating_sub(args.integer(index)?);
        let left = u32::try_from(left).ok().filter(|left| *left <= self.bits());
        left.ok_or_else(|| {
            bad(index, format!("{self} can be extended by at most {} bits", self.host_bits))
        })
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", show(self.first), self.bits().saturating_sub(self.host_bits))
    }
}

fn whole(args: &[Value], index: usize) -> Outcome<IBig> {
    args.number(index)?.to_integer().ok_or_else(|| bad(index, "a whole number is required"))
}

fn host(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let network = Network::of(args)?;
    let mut host = whole(args, 1)?;
    if host < IBig::ZERO {
        host += IBig::ONE << network.host_bits as usize;
    }
    let host = u128::try_from(host).ok().filter(|host| *host <= low_bits(network.host_bits));
    Ok(show(network.first | host.ok_or_else(|| bad(1, format!("{network} has no such host")))?)
        .into())
}

fn netmask(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let network = Network::of(args)?;
    if !network.is_ipv4() {
        return Err(bad(0, "an IPv6 network has no netmask"));
    }
    let mask = !low_bits(network.host_bits);
    Ok(show(if args.text(0)?.contains(':') { mask } else { IPV4 | mask & low_bits(32) }).into())
}

fn subnet(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let network = Network::of(args)?;
    let host_bits = network.extended(args, 1)?;
    let highest = low_bits(network.host_bits.saturating_sub(host_bits));
    let place = u128::try_from(whole(args, 2)?).ok().filter(|place| *place <= highest);
    let place = place.ok_or_else(|| bad(2, format!("it must be from 0 to {highest}")))?;
    let first = network.first | place.checked_shl(host_bits).unwrap_or(0);
    Ok(Network { first, host_bits }.to_string().into())
}

fn subnets(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let network = Network::of(args)?;
    let mut free = Some(network.first);
    let mut found = Vec::new();
    for index in 1..args.len() {
        if args.integer(index)? < 1 {
            return Err(bad(index, "it must be at least 1"));
        }
        let host_bits = network.extended(args, index)?;
        let first = free.and_then(|free| free.checked_next_multiple_of(1 << host_bits));
        let first = first.filter(|first| *first <= network.last());
        let first = first
            .ok_or_else(|| bad(index, format!("{network} has no room left for this subnet")))?;
        let subnet = Network { first, host_bits };
        found.push(subnet.to_string().into());
        free = subnet.last().checked_add(1);
    }
    Ok(Value::list(Type::String, found))
}

fn contains(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let outer = Network::of(args)?;
    let text = args.text(1)?;
    let inner = Network::parse(text)
        .or_else(|| Some(Network { first: parse_address(text)?.0, host_bits: 0 }));
    let inner =
        inner.ok_or_else(|| bad(1, format!("{text:?} is neither an address nor a network")))?;
    if inner.is_ipv4() != outer.is_ipv4() {
        return Err(failed("one argument is IPv4 and the other IPv6"));
    }
    Ok((outer.first <= inner.first && inner.last() <= outer.last()).into())
}
