//! An HTTP server on loopback that can also misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// In lower case, one on each line.
    pub headers: String,
    pub body: String,
}

pub enum Reply {
    /// The status, headers that each end in a line break, and the body.
    Send(u16, String, String),
    /// Closes the connection in the middle of the body.
    Cut,
    /// Says nothing until the client gives up.
    Hang,
}

impl Reply {
    pub fn ok(body: &str) -> Self {
        Self::Send(200, String::new(), body.into())
    }

    pub fn status(status: u16, header: &str) -> Self {
        Self::Send(status, if header.is_empty() { String::new() } else { format!("{header}\r\n") }, String::new())
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, reply) = (server.requests.clone(), Arc::new(reply));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, reply) = (requests.clone(), reply.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    write(stream, reply(&request)).ok()
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(String::from);
    let headers = head[1..].join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = std::io::read_to_string(reader.take(length.unwrap_or(0))).ok()?;
    Some(Request { method: words.next()?, path: words.next()?, headers, body })
}

fn write(mut stream: TcpStream, reply: Reply) -> std::io::Result<()> {
    match reply {
        Reply::Send(status, headers, body) => {
            let length = body.len();
            let text =
                format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}");
            stream.write_all(text.as_bytes())
        }
        Reply::Cut => stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart"),
        Reply::Hang => stream.read(&mut [0]).map(drop),
    }
}
