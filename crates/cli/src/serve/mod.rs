//! The operator's page: a small HTTP server in front of one study.

mod access;

use std::io::{Cursor, Read};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use retrim_study::Study;
use retrim_views::Report;
use retrim_views::page::{self, Action, Page, Refusal, View, ViewRequest};
use tiny_http::{Header, Method, Request};
use uuid::Uuid;

use crate::{Error, Result};
use access::Access;

const USUAL_PORT: u16 = 8750;
/// The largest request body, in bytes: room for the longest note with every character escaped.
const MAX_BODY: u64 = 1 << 16;

/// Its value identifies a browser's operator, for Undo. It grants no access.
const OPERATOR_COOKIE: &str = "retrim_operator=";

const TEXT: &str = "text/plain; charset=utf-8";
const HTML: &str = "text/html; charset=utf-8";
const BYTES: &str = "application/octet-stream";
const JSON: &str = "application/json";
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

pub struct Server {
    http: tiny_http::Server,
    site: Arc<Site>,
}

struct Site {
    access: Access,
    page: Mutex<Page>,
}

impl Server {
    /// Listens on loopback, or on `network`. There, or if the study's files are not for every user to read, it asks for a token.
    pub fn bind(study: Study, network: Option<IpAddr>, port: Option<u16>) -> Result<Self> {
        let address =
            SocketAddr::new(network.unwrap_or(Ipv4Addr::LOCALHOST.into()), port.unwrap_or(USUAL_PORT));
        let failed = |cause| Error::Listen { address, cause };
        let listener = match TcpListener::bind(address) {
            Err(_) if port.is_none() => TcpListener::bind((address.ip(), 0)),
            bound => bound,
        };
        let listener = listener.map_err(failed)?;
        let with_token = network.is_some() || study.files().is_private();
        let access = Access::new(listener.local_addr().map_err(failed)?, with_token).map_err(failed)?;
        let http = tiny_http::Server::from_listener(listener, None).map_err(std::io::Error::other);
        Ok(Self {
            http: http.map_err(failed)?,
            site: Arc::new(Site { access, page: Mutex::new(Page::new(study)) }),
        })
    }

    /// The page's addresses, with the token.
    pub fn links(&self) -> Vec<String> {
        self.site.access.links()
    }

    pub fn run(self, interrupted: &dyn Fn() -> bool) -> Result<()> {
        while !interrupted() {
            let Some(mut request) =
                self.http.recv_timeout(Duration::from_millis(100)).map_err(Error::Serve)?
            else {
                continue;
            };
            // A thread each, so that a phone that stalls in mid-request holds up nobody else.
            let site = Arc::clone(&self.site);
            let answer = move || {
                let response = site.answer(&mut request);
                request.respond(response).ok();
            };
            std::thread::Builder::new().spawn(answer).ok();
        }
        Ok(())
    }
}

impl Site {
    fn answer(&self, request: &mut Request) -> Response {
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        // Every value that the page sends is plain ASCII, so nothing needs decoding.
        let asked = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        if let Err(refusal) =
            self.access.admit(header(request, "Host"), header(request, "Origin"), asked("token"))
        {
            return response(403, TEXT, refusal);
        }
        let page = || self.page.lock().unwrap_or_else(PoisonError::into_inner);
        let cookies = header(request, "Cookie").unwrap_or_default().split(';');
        let stored_operator =
            cookies.filter_map(|cookie| cookie.trim().strip_prefix(OPERATOR_COOKIE)?.parse().ok()).next();
        // A browser that refuses cookies is the nil operator.
        let operator = stored_operator.unwrap_or(if path == "/" { Uuid::new_v4() } else { Uuid::nil() });
        let robot = match asked("robot").map(retrim_study::parse_robot_name).transpose() {
            Ok(robot) => robot,
            Err(error) => return response(400, TEXT, error.to_string()),
        };
        let view_request = ViewRequest {
            operator: format!("browser-{}", operator.simple()),
            robot,
            trial: asked("trial").and_then(|number| number.parse().ok()),
            whole_history: asked("all").is_some(),
            query: self.access.query(),
        };
        let refused = |refusal: Refusal| response(409, TEXT, refusal.to_string());
        match (request.method(), path) {
            (Method::Get, "/") => {
                let cookie = format!("{OPERATOR_COOKIE}{operator}; Max-Age=31536000; HttpOnly; SameSite=Lax");
                let shell = response(200, HTML, page::shell(&page().look(&view_request)));
                Header::from_bytes("Set-Cookie", cookie).into_iter().fold(shell, Response::with_header)
            }
            (Method::Get, "/page.js") => response(200, "text/javascript; charset=utf-8", page::SCRIPT),
            (Method::Get, "/view") => match View::of(&page().look(&view_request)) {
                view if asked("since") == Some(&view.version) => response(204, JSON, ""),
                view => response(200, JSON, serde_json::json!(view).to_string()),
            },
            (Method::Get, "/report") => match Report::of(page().study()) {
                Ok(report) => response(200, HTML, report.html),
                Err(error) => response(500, TEXT, error.to_string()),
            },
            (Method::Get, "/file") => {
                match asked("index").and_then(|index| page().file(asked("id"), index.parse().ok()?)) {
                    Some(file) => response(200, BYTES, file.text),
                    None => response(404, TEXT, "That file is not on offer now; reload the page."),
                }
            }
            (Method::Post, "/trace") if header(request, "Content-Type") != Some(BYTES) => {
                response(415, TEXT, "Send the file's bytes.")
            }
            (Method::Post, "/trace")
                if request.body_length().is_none_or(|length| length as u64 > page::MAX_TRACE_BYTES) =>
            {
                response(413, TEXT, "The page takes a trace of at most 1 GB.")
            }
            (Method::Post, "/trace") => {
                let path = page().trace_path(asked("key").unwrap_or_default());
                path.and_then(|path| page::save_trace(&path, request.as_reader()))
                    .map_or_else(refused, |()| response(204, JSON, ""))
            }
            (Method::Post, "/act") => {
                match read_action(request).map(|action| page().act(action, &view_request)) {
                    Ok(Ok(Some(robot))) => response(200, JSON, serde_json::json!(robot).to_string()),
                    Ok(Ok(None)) => response(204, JSON, ""),
                    Ok(Err(refusal)) => refused(refusal),
                    Err(unreadable) => unreadable,
                }
            }
            _ => response(404, TEXT, "There is no such page."),
        }
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

fn read_action(request: &mut Request) -> std::result::Result<Action, Response> {
    // No other site can make a browser send this type without asking us first.
    if !header(request, "Content-Type").is_some_and(|kind| kind.starts_with(JSON)) {
        return Err(response(415, TEXT, "Send JSON."));
    }
    if request.body_length().is_some_and(|length| length as u64 > MAX_BODY) {
        return Err(response(413, TEXT, "That is too long; a note may hold 10,000 bytes."));
    }
    let body = std::io::BufReader::new(request.as_reader().take(MAX_BODY));
    serde_json::from_reader(body).map_err(|cause| response(400, TEXT, format!("Unreadable request: {cause}")))
}

fn response(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Response {
    let headers = [
        ("Content-Type", kind),
        ("Content-Security-Policy", POLICY),
        ("Cache-Control", "no-store"),
        ("X-Content-Type-Options", "nosniff"),
        ("Referrer-Policy", "same-origin"),
    ];
    let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    headers.fold(Response::from_data(body).with_status_code(status), Response::with_header)
}
