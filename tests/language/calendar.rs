//! Windows, held to a walk along the wall clock.

use jiff::Timestamp;
use jiff::civil::{DateTime, date};
use pipescript::Time;
use pipescript::data::Duration;
use pipescript::data::calendar::{Cuts, zone};

fn cuts(size: &str, name: &str) -> Cuts {
    Cuts::new(Duration::parse(size).unwrap(), zone(name).unwrap()).unwrap()
}

fn time(text: &str) -> Time {
    text.parse::<Timestamp>().unwrap().try_into().unwrap()
}

#[test]
fn windows_follow_the_wall_clock_across_changes() {
    const MINUTE: i64 = 60 * Time::SECOND;
    for (name, around) in [
        ("Europe/Berlin", "2024-03-31T00:00Z"),
        ("Europe/Berlin", "2024-10-27T00:00Z"),
        ("Australia/Lord_Howe", "2024-04-07T00:00Z"),
        ("America/Sao_Paulo", "2018-11-04T00:00Z"),
        ("America/Havana", "2023-11-05T00:00Z"),
        ("America/St_Johns", "2006-10-29T00:00Z"),
        ("America/Toronto", "1919-03-31T00:00Z"),
        ("Pacific/Apia", "2011-12-30T00:00Z"),
        ("-05:30", "1970-01-01T00:00Z"),
    ] {
        let zone = zone(name).unwrap();
        let epoch: DateTime = date(1970, 1, 1).into();
        let wall = |time: Time| zone.to_datetime(time.timestamp()).duration_since(epoch).as_mins();
        let minutes: Vec<_> = (-6000..6000).map(|minute| Time(time(around).0 + minute * MINUTE)).collect();
        let walls: Vec<_> = minutes.iter().copied().map(wall).collect();
        for (size, length) in [("7m", 7), ("1h", 60), ("90m", 90), ("2h", 120), ("24h", 1440), ("1d", 1440)] {
            let index = |at: usize| walls[at].div_euclid(length);
            let mut latest = index(0);
            let mut is_edge = |at: usize| match size {
                "1d" => {
                    let before = latest;
                    latest = latest.max(index(at));
                    latest > before
                }
                _ => walls[at] % length == 0 || index(at) != index(at - 1),
            };
            let edges: Vec<_> = (1..minutes.len()).filter(|&at| is_edge(at)).collect();
            let mut cuts = cuts(size, name);
            for pair in edges.windows(2) {
                let window = minutes[pair[0]]..minutes[pair[1]];
                for inside in [Time(window.end.0 - 1), window.start, Time(window.start.0.midpoint(window.end.0))] {
                    assert_eq!(cuts.window(inside), window, "{size} in {name} at {}", inside.describe());
                }
            }
        }
    }
}

#[test]
fn calendar_sizes_count_from_1970() {
    for (size, name, inside, start, end) in [
        ("1w", "UTC", "1970-01-01T00:00Z", "1969-12-29T00:00Z", "1970-01-05T00:00Z"),
        ("7d", "UTC", "1970-01-06T00:00Z", "1970-01-01T00:00Z", "1970-01-08T00:00Z"),
        ("3mo", "Europe/Berlin", "2024-02-29T12:00Z", "2024-01-01T00:00+01", "2024-04-01T00:00+02"),
        ("10y", "UTC", "1969-12-31T23:59Z", "1960-01-01T00:00Z", "1970-01-01T00:00Z"),
        ("1.5d", "UTC", "1970-01-03T00:00Z", "1970-01-02T12:00Z", "1970-01-04T00:00Z"),
    ] {
        assert_eq!(cuts(size, name).window(time(inside)), time(start)..time(end), "{size}");
    }
}

#[test]
fn windows_stop_at_the_ends_of_time() {
    for name in ["UTC", "America/New_York", "Asia/Tokyo"] {
        for size in ["1s", "2500000h", "1d", "15000w", "1mo", "292y"] {
            assert_eq!(cuts(size, name).window(Time(i64::MIN)).start, Time(i64::MIN), "{size} in {name}");
            assert_eq!(cuts(size, name).window(Time(i64::MAX)).end, Time(i64::MAX), "{size} in {name}");
        }
    }
}

#[test]
fn an_unknown_zone_gets_a_close_name() {
    for name in ["Berlin", "Europe/Berln"] {
        assert_eq!(zone(name).unwrap_err().hint(), Some("did you mean `Europe/Berlin`?"));
    }
    assert!(zone("Etc/Unknown").is_err() && zone("").is_err());
}
