//! Finds the one number in a benchmark's output.

use regex::{Regex, RegexBuilder};
use serde_json::Value;

/// How to find the result in a benchmark's output.
#[derive(Clone, Debug)]
pub enum Parser {
    Uperf,
    Pgbench,
    Iperf3,
    /// A regex with one group, around the number.
    Regex(Regex),
}

impl Parser {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "uperf" => Some(Self::Uperf),
            "pgbench" => Some(Self::Pgbench),
            "iperf3" => Some(Self::Iperf3),
            _ => None,
        }
    }

    pub fn regex(pattern: &str) -> Result<Self, String> {
        let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
            format!("this is not a regular expression: {cause}")
        })?;
        match regex.captures_len() - 1 {
            1 => Ok(Self::Regex(regex)),
            groups => Err(format!("the regex needs one group, around the number, and has {groups}")),
        }
    }

    pub fn unit(&self) -> Option<&'static str> {
        match self {
            Self::Uperf | Self::Iperf3 => Some("bit/s"),
            Self::Pgbench => Some("tps"),
            Self::Regex(_) => None,
        }
    }

    /// The result in a benchmark's output, which must be above zero.
    pub fn read(&self, output: &str) -> Result<f64, String> {
        let value = match self {
            Self::Uperf => uperf(output)?,
            Self::Pgbench => pgbench(output)?,
            Self::Iperf3 if output.lines().any(|line| line.starts_with('{')) => iperf3_json(output)?,
            Self::Iperf3 => iperf3_text(output)?,
            Self::Regex(regex) => {
                let group = regex.captures_iter(output).last().and_then(|groups| groups.get(1));
                let text = group.ok_or("the regex matches nothing in its output")?.as_str().trim();
                text.parse()
                    .map_err(|_| format!("the regex's group is `{text:.40}`, which is not a number"))?
            }
        };
        if value > 0.0 && value.is_finite() {
            Ok(value)
        } else {
            Err(format!("its result is {value}, and a ratio takes numbers above zero"))
        }
    }
}

/// Reads the rate in uperf's `Total  2.51GB/ 3.30(s) =  6.53Gb/s  99601op/s`. With -R, uperf prints no rate.
fn uperf(output: &str) -> Result<f64, String> {
    if output.contains("Errors detected during run") {
        return Err("uperf detected errors during the run".into());
    }
    let total = output.split(['\n', '\r']).rfind(|line| line.starts_with("Total "));
    let rate = total.and_then(|line| line.split_whitespace().find_map(|word| word.strip_suffix("b/s")));
    let rate = rate.ok_or("its output has no `Total` line with a throughput, as uperf prints without -R")?;
    let (number, prefix) = rate.split_at(rate.find(char::is_alphabetic).unwrap_or(rate.len()));
    scaled(number, prefix, 1000.0).ok_or_else(|| format!("`{rate:.40}b/s` is not a throughput"))
}

/// Reads pgbench's last `tps = ` line. Before PostgreSQL 14 there are two, and the last leaves out the time
/// to connect.
fn pgbench(output: &str) -> Result<f64, String> {
    if output.contains("Run was aborted") {
        return Err("pgbench aborted the run".into());
    }
    let mut rates =
        output.lines().filter_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rates
        .next_back()
        .ok_or_else(|| "its output has no line that starts with `tps = `, as pgbench's has".into())
}

/// Reads the receiver's rate from iperf3's text. With --bidir, both directions are added up.
fn iperf3_text(output: &str) -> Result<f64, String> {
    // With --get-server-output, the server's summary repeats the client's.
    let client = output.split("Server output:").next().unwrap_or_default();
    let summary = client.rsplit("- - - - -").next().unwrap_or_default();
    let mut lines: Vec<_> = summary.lines().filter(|line| line.trim_end().ends_with(" receiver")).collect();
    if lines.iter().any(|line| line.contains("[SUM]")) {
        lines.retain(|line| line.contains("[SUM]"));
    }
    let rates: Option<Vec<_>> = lines.into_iter().map(iperf3_rate).collect();
    let rates = rates.filter(|rates| !rates.is_empty());
    Ok(rates.ok_or("its output has no `receiver` line with a rate, as iperf3's has")?.iter().sum())
}

/// The rate on one of iperf3's lines, in bits a second. Its prefixes are powers of 1000 for bits and of 1024
/// for bytes.
fn iperf3_rate(line: &str) -> Option<f64> {
    let (before, _) = line.split_once("/sec")?;
    let mut words = before.split_whitespace().rev();
    let (unit, number) = (words.next()?, words.next()?);
    match unit.strip_suffix("Bytes") {
        Some(prefix) => Some(8.0 * scaled(number, prefix, 1024.0)?),
        None => scaled(number, unit.strip_suffix("bits")?, 1000.0),
    }
}

/// Reads the receiver's rate from iperf3's JSON. Looks for an `error` too, because with -J iperf3 3.12 exits
/// with 0 after a failure.
fn iperf3_json(output: &str) -> Result<f64, String> {
    let start = if output.starts_with('{') { 0 } else { output.find("\n{").unwrap_or(0) };
    let mut end = Value::Null;
    // One document, or with --json-stream one for each event. Whatever follows them is not iperf3's.
    for document in
        serde_json::Deserializer::from_str(&output[start..]).into_iter::<Value>().map_while(Result::ok)
    {
        let part = |name: &str| if document["event"] == name { &document["data"] } else { &document[name] };
        if let Some(error) = part("error").as_str() {
            return Err(format!("iperf3 failed: {error}"));
        }
        if part("end").is_object() {
            end = part("end").clone();
        }
    }
    let rate = |sum: &str| end[sum]["bits_per_second"].as_f64();
    let received = rate("sum_received").ok_or("its JSON has no `sum_received`, as iperf3's has")?;
    Ok(received + rate("sum_received_bidir_reverse").unwrap_or(0.0))
}

fn scaled(number: &str, prefix: &str, base: f64) -> Option<f64> {
    let (power, _) = (0..).zip(["", "K", "M", "G", "T"]).find(|(_, known)| *known == prefix)?;
    Some(number.parse::<f64>().ok()? * base.powi(power))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses a sample. The start of the file's name says which parser to use.
    fn read(name: &str, edit: impl Fn(String) -> String) -> Result<f64, String> {
        let path = format!("{}/tests/samples/benchmarks/{name}", env!("CARGO_MANIFEST_DIR"));
        let parser = Parser::named(name.split('-').next().unwrap()).unwrap();
        parser.read(&edit(std::fs::read_to_string(path).unwrap()))
    }

    #[test]
    fn real_output_is_read_also_among_other_lines() {
        for (name, expected) in [
            ("pgbench-select.txt", 13863.606992),
            ("pgbench-scripts.txt", 6468.154184),
            ("pgbench-reconnect.txt", 127.899471),
            ("iperf3-tcp.txt", 2e9),
            ("iperf3-udp.txt", 50e6),
            ("iperf3-bidir.txt", 800e6),
            ("iperf3-parallel-bytes.txt", 70.8 * 8.0 * 1024.0 * 1024.0),
            ("iperf3-tcp.json", 1997129948.0),
            ("iperf3-udp.json", 50061394.0),
            ("iperf3-bidir.json", 800786144.0),
            ("uperf-request-reply.txt", 44.33e6),
            ("uperf-stream-all.txt", 4.33e9),
        ] {
            let wrapped = |text: String| format!("starting\n{text}\ndone\n").replace('\n', "\r\n");
            for value in [read(name, |text| text), read(name, wrapped)] {
                assert!((value.clone().unwrap() / expected - 1.0).abs() < 1e-6, "{name}: {value:?}");
            }
        }
    }

    #[test]
    fn a_failed_or_cut_off_run_gives_no_number() {
        assert!(read("iperf3-refused.json", |text| text).unwrap_err().contains("Connection refused"));
        for name in ["iperf3-tcp.txt", "iperf3-tcp.json", "pgbench-select.txt", "uperf-request-reply.txt"] {
            assert!(read(name, |text| text[..200].into()).is_err(), "{name}");
        }
    }

    #[test]
    fn a_regex_takes_its_last_match_if_that_is_a_number_above_zero() {
        let read = |output| Parser::regex(r"^p99: (\S+)$").unwrap().read(output);
        assert_eq!(read("p99: 3\np99: 1.5e3\r\nend"), Ok(1500.0));
        for output in ["", "p99: 0", "p99: -1", "p99: NaN", "p99: inf", "p99: 1,5"] {
            assert!(read(output).is_err(), "{output}");
        }
        for pattern in [r"\d+", r"(a)(b)", r"(\d"] {
            assert!(Parser::regex(pattern).is_err(), "{pattern}");
        }
    }
}
