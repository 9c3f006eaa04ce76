//! A request for each item.

use std::io::Read;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use ureq::{Agent, Body};
use url::Url;

use super::Stop;
use crate::data::Text;
use crate::pipeline::template::{self, Part};
use crate::pipeline::{Project, definition};
use crate::{Error, Options, Result, Value};

const RETRIES: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for more patience than this is reported instead.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
const REDIRECTS: usize = 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Client {
    agent: Agent,
    method: Method,
    /// The URL: fixed text, each piece followed by a part of the item.
    pieces: Vec<(String, Vec<Text>)>,
    rest: String,
    headers: HeaderMap,
    credentials: HeaderMap,
    retries: u32,
    largest: u64,
}

/// Why an attempt failed. It never quotes the server, which might echo a credential.
struct Failure {
    reason: String,
    may_pass: bool,
    retry_after: Option<Duration>,
}

impl Failure {
    fn lasting(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), may_pass: false, retry_after: None }
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error::*;
        let may_pass = matches!(error, Io(_) | Timeout(_) | HostNotFound | ConnectionFailed | Protocol(_));
        let reason = match error {
            Timeout(_) => "timed out".into(),
            Io(error) => format!("the connection failed: {error}"),
            Protocol(_) => "the answer is not HTTP".into(),
            BadUri(_) | Http(_) => "the address is not valid".into(),
            other => other.to_string(),
        };
        Self { reason, may_pass, retry_after: None }
    }
}

impl Client {
    pub fn new(http: &definition::Http, project: &Project, options: &Options) -> Result<Self> {
        let (mut pieces, mut rest) = (Vec::new(), String::new());
        for part in template::parts(&http.url) {
            let past_host = !pieces.is_empty() || rest.split_once("://").is_some_and(|(_, s)| s.contains(['/', '?']));
            match part {
                Part::Literal(text) => rest += text,
                Part::Variable { name, format, .. } => {
                    let text = template::spell(name, format, options)?;
                    if past_host { rest.extend(utf8_percent_encode(&text, RESERVED)) } else { rest += &text }
                }
                Part::Item { path, .. } if past_host => pieces.push((std::mem::take(&mut rest), path)),
                Part::Item { written, .. } => {
                    let error = Error::script(format_args!("`{written}` must come after the host in the URL"));
                    return Err(error.with_hint("a URL looks like https://example.com/items/{$}"));
                }
            }
        }
        if !Url::parse(pieces.first().map_or(&rest, |(start, _)| start)).is_ok_and(|url| is_http(&url)) {
            return Err(Error::script("the URL must start with http:// or https://, and a host"));
        }
        let method = http.method.as_deref().unwrap_or("GET").to_uppercase();
        let timeout = http.timeout.as_ref().map_or(Ok(TIMEOUT), crate::pipeline::project::duration)?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // The client's own redirects would take a header such as `X-Api-Key` to any host.
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .max_idle_connections(1024)
            .max_idle_connections_per_host(1024)
            .output_buffer_size(32 << 10)
            .user_agent(concat!("pipescript/", env!("CARGO_PKG_VERSION")));
        let plain = http.headers.iter().map(|(name, value)| Ok((name.clone(), template::fill_known(value, options)?)));
        Ok(Self {
            agent: config.build().into(),
            method: method.parse().map_err(|_| Error::script(format_args!("`{method}` is not an HTTP method")))?,
            headers: header_map(plain.collect::<Result<_>>()?)?,
            credentials: header_map(
                http.credentials.as_ref().map_or(Ok(Vec::new()), |name| project.credentials(name))?,
            )?,
            retries: http.retries.unwrap_or(RETRIES),
            largest: options.limits.value_bytes as u64,
            pieces,
            rest,
        })
    }

    /// The text of the response for `item`.
    pub fn fetch(&self, item: &Value, stop: &Stop) -> Result<Value> {
        let url = self.url(item)?;
        let mut attempts = 0;
        loop {
            let failure = match self.attempt(url.clone(), item) {
                Ok(text) => return Ok(text.into()),
                Err(failure) => failure,
            };
            let backoff = FIRST_WAIT.saturating_mul(1 << attempts.min(16)).min(LONGEST_BACKOFF);
            let wait = backoff.mul_f64(0.5 + fastrand::f64() / 2.0).max(failure.retry_after.unwrap_or_default());
            attempts += 1;
            if !failure.may_pass || attempts > self.retries || wait > LONGEST_RETRY_AFTER {
                // Passwords and keys are often put before the host or in the query, so neither is shown.
                let shown = format!("{} {}{}", self.method, url.origin().ascii_serialization(), url.path());
                let tries = if attempts > 1 { format!(", after {attempts} attempts") } else { String::new() };
                return Err(Error::data(format_args!("{shown}: {}{tries}", failure.reason)));
            }
            let until = Instant::now() + wait;
            while let Some(left) = until.checked_duration_since(Instant::now()) {
                stop.check()?;
                std::thread::sleep(left.min(Stop::POLL));
            }
        }
    }

    fn url(&self, item: &Value) -> Result<Url> {
        let mut url = String::new();
        for (before, path) in &self.pieces {
            let text = template::text(path.iter().try_fold(item, Value::field)?)?;
            url += before;
            // Encoded or not, these would lead to another path.
            if matches!(&*text, "." | "..") && url.ends_with('/') && !url.contains('?') {
                return Err(Error::data(format_args!("`{text}` cannot be a part of a URL's path")));
            }
            url.extend(utf8_percent_encode(&text, RESERVED));
        }
        Url::parse(&(url + &self.rest)).map_err(|error| Error::data(format_args!("the URL is not valid: {error}")))
    }

    fn attempt(&self, mut url: Url, item: &Value) -> Result<String, Failure> {
        let (mut method, mut trusted) = (self.method.clone(), true);
        for _ in 0..=REDIRECTS {
            let mut response = self.send(&method, &url, trusted, item)?;
            let status = response.status();
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
                let next = url.join(location).ok().filter(is_http);
                let next = next.ok_or_else(|| Failure::lasting("it redirects to an address that is not valid"))?;
                trusted &= next.origin() == url.origin();
                if !matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
                    method = Method::GET;
                }
                url = next;
            } else if status.is_success() {
                return self.text(response.body_mut());
            } else {
                let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
                let retry_after = header(RETRY_AFTER).and_then(retry_after);
                return Err(Failure { reason: format!("the server answered {status}"), may_pass, retry_after });
            }
        }
        Err(Failure::lasting(format_args!("it redirects more than {REDIRECTS} times")))
    }

    fn send(&self, method: &Method, url: &Url, trusted: bool, item: &Value) -> Result<Response<Body>, ureq::Error> {
        let mut request = Request::builder().method(method).uri(url.as_str()).body(())?;
        if trusted {
            request.headers_mut().extend(self.headers.clone());
            request.headers_mut().extend(self.credentials.clone());
        }
        if !matches!(*method, Method::POST | Method::PUT | Method::PATCH) {
            return self.agent.run(request);
        }
        request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        self.agent.run(request.map(|()| item.to_string()))
    }

    fn text(&self, body: &mut Body) -> Result<String, Failure> {
        let encoding = body.charset().and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
        let mut bytes = Vec::new();
        // The client's own limit counts the bytes before they are unpacked.
        body.as_reader().take(self.largest + 1).read_to_end(&mut bytes).map_err(ureq::Error::from)?;
        if bytes.len() as u64 > self.largest {
            let limit = crate::limits::describe_bytes(self.largest as usize);
            return Err(Failure::lasting(format_args!("the response is larger than the limit of {limit}")));
        }
        match encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            (_, encoding, true) => Err(Failure::lasting(format_args!("the response is not {} text", encoding.name()))),
        }
    }
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let until_date = || date()?.duration_since(jiff::Timestamp::now()).try_into().ok();
    text.trim().parse().map(Duration::from_secs).ok().or_else(until_date)
}

fn header_map(headers: Vec<(String, String)>) -> Result<HeaderMap> {
    let header = |(name, value): (String, String)| {
        let invalid = || Error::script(format_args!("the header `{name}` has a name or a value that HTTP forbids"));
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| invalid())?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(&name).map_err(|_| invalid())?, value))
    };
    headers.into_iter().map(header).collect()
}
