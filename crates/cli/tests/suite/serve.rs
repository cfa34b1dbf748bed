//! The page's server, on loopback. The page itself is tested in a browser, in `tests/browser`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::{Lab, PARAMETERS, Ran};

struct Page {
    server: Child,
    address: String,
    query: String,
}

impl Page {
    fn serve(lab: &Lab, options: &str) -> Self {
        let mut server = lab.spawn(format!("serve --port 0 {options}").trim());
        let link = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (address, query) = link.strip_prefix("http://").unwrap().split_once('/').unwrap();
        assert!(address.starts_with("127.0.0.1:"));
        Self { server, address: address.into(), query: query.trim_start_matches('?').into() }
    }

    fn send(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!("{line} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn headers(&self) -> String {
        format!("Host: {0}\r\nOrigin: http://{0}\r\nContent-Type: application/json", self.address)
    }

    fn act(&self, action: &Value) -> u16 {
        self.send(&format!("POST /act?{}", self.query), &self.headers(), &action.to_string()).0
    }

    fn view(&self) -> Value {
        serde_json::from_str(&self.send(&format!("GET /view?{}", self.query), &self.headers(), "").1).unwrap()
    }

    fn telling(&self, outcome: &str) -> Value {
        json!({ "action": "tell", "trial": self.view()["trial"], "outcome": outcome })
    }

    fn shows(&self, text: &str) -> bool {
        self.view()["parts"].to_string().contains(text)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

#[test]
fn foreign_and_tokenless_requests_change_and_show_nothing() {
    for options in ["", "--network 127.0.0.1"] {
        let lab = Lab::new(PARAMETERS);
        lab.run("ask").ok();
        let page = Page::serve(&lab, options);
        let (own, tell) = (page.headers(), page.telling("crash"));
        let mut refused = vec![
            (page.query.clone(), own.replace("127.0.0.1", "other.invalid")),
            (page.query.clone(), own.replace("127.0.0.1", "localhost.other.invalid")),
            (page.query.clone(), own.replace("http://127.0.0.1", "http://other.invalid")),
            (page.query.clone(), own.replace(&format!("http://{}", page.address), "http://127.0.0.1")),
            (page.query.clone(), own.replace(&format!("http://{}", page.address), "null")),
            (page.query.clone(), "Content-Type: application/json".into()),
        ];
        if !options.is_empty() {
            assert_ne!(Page::serve(&lab, options).query, page.query);
            let wrong = ["", "token=", &page.query[..20], &format!("token={}", "0".repeat(32))];
            refused.extend(wrong.map(|query| (query.to_string(), own.clone())));
        }
        for (query, headers) in refused {
            for line in ["POST /act", "GET /", "GET /view", "GET /report", "GET /file"] {
                let (status, body) = page.send(&format!("{line}?{query}"), &headers, &tell.to_string());
                assert!(status == 403 && !body.contains("speed"), "{line} {query} {headers}");
            }
        }
        let form = own.replace("application/json", "text/plain");
        assert_eq!(page.send(&format!("POST /act?{}", page.query), &form, &tell.to_string()).0, 415);
        assert_eq!(lab.outcomes(), "pending");
        assert_eq!(page.act(&tell), 204);
        assert_eq!(lab.outcomes(), "crash pending");
    }
}

#[test]
fn a_repeated_or_late_tap_records_nothing_more() {
    let lab = Lab::new(PARAMETERS);
    let page = Page::serve(&lab, "");
    assert!(page.view()["follow"] == true && lab.history().is_empty());
    page.act(&json!({ "action": "follow" }));
    let (success, crash) = (page.telling("success"), page.telling("crash"));
    assert_eq!([&success, &success, &crash].map(|tap| page.act(tap)), [204, 204, 409]);
    assert_eq!(lab.outcomes(), "success pending");
    let (dropped, undo) = (page.telling("crash"), json!({ "action": "undo", "trial": success["trial"] }));
    assert_eq!([&undo, &undo, &success].map(|tap| page.act(tap)), [204, 409, 409]);
    page.act(&page.telling("timeout"));
    assert_eq!(page.act(&dropped), 409);
    assert_eq!(lab.outcomes(), "timeout pending");
}

#[test]
fn a_score_is_read_as_typed_or_refused() {
    let lab = Lab::new(PARAMETERS);
    lab.run("ask").ok();
    let page = Page::serve(&lab, "");
    let mut tell = page.telling("success");
    for (score, status) in [("fast", 409), ("NaN", 409), ("1.2,3", 409), ("1,2,3", 409), (" 3,500 ", 204)] {
        tell["measurements"] = json!({ "score": score });
        assert_eq!(page.act(&tell), status, "{score}");
    }
    assert_eq!(lab.history()[0]["score"], 3.5);
    assert_eq!(page.act(&json!({ "action": "fly" })), 400);
}

#[test]
fn the_page_follows_the_study_file_and_a_mistake_in_it_costs_no_result() {
    let lab = Lab::new(&format!("budget = 1{PARAMETERS}"));
    lab.run("ask").ok();
    let page = Page::serve(&lab, "");
    lab.write("retrim.toml", &format!("budgte = 20{PARAMETERS}"));
    assert!(page.shows("did you mean"));
    assert_eq!(page.act(&page.telling("crash")), 204);
    assert!(page.shows("Stopped"));
    lab.write("retrim.toml", &format!("budget = 300{PARAMETERS}"));
    assert!(page.shows("299 left") && !page.shows("did you mean") && page.view()["follow"] == true);
}

#[test]
fn an_edited_file_holds_the_next_trial_back_until_it_is_accepted() {
    let lab = Lab::new("[parameters.speed]\nfile = \"robot.yaml\"\nat = \"speed\"\nrange = [0.0, 1.0]");
    lab.write("robot.yaml", "speed: 0.5\nmass: 2\n");
    lab.run("ask").ok();
    let page = Page::serve(&lab, "");
    lab.write("robot.yaml", "speed: 0.5\nmass: 30\n");
    assert_eq!(page.act(&page.telling("crash")), 204);
    assert!(page.shows("+mass: 30") && lab.outcomes() == "crash");
    assert_eq!(page.act(&json!({ "action": "next" })), 409);
    assert_eq!(page.act(&json!({ "action": "keep_history" })), 204);
    assert!(page.view()["follow"] == true && !page.shows("+mass: 30"));
}

#[test]
fn the_page_only_watches_while_a_run_has_the_robot() {
    let lab =
        Lab::scripted(1, "until [ -e go ]; do sleep 0.01; done; echo RETRIM success", "unattended = true");
    let page = Page::serve(&lab, "");
    assert_eq!(page.view()["follow"], false);
    let run = lab.spawn("run");
    lab.wait_for("flown");
    let seen =
        (page.shows("has the robot"), page.view()["trial"].is_null(), page.act(&json!({ "action": "next" })));
    lab.write("go", "");
    Ran::of(run).ok();
    assert_eq!((seen, lab.outcomes()), ((true, true, 409), "success".into()));
}

#[test]
fn a_pending_trial_past_a_limit_is_hidden_and_its_result_still_taken() {
    let study = "[parameters.speed]\nfile = 'robot.yaml'\nat = 'speed'\nrange = [0.0, 1.0]";
    for tightened in [study.replace("1.0]", "0.8]"), format!("max_crashes = 1\n{study}")] {
        let lab = Lab::new(study);
        lab.write("robot.yaml", "speed: 0.5\n");
        lab.shell("retrim ask; retrim ask --set speed=0.987; retrim tell 1 crash").ok();
        let page = Page::serve(&lab, "");
        let file = format!("GET /file?id={}&index=0", lab.history()[1]["id"].as_str().unwrap());
        assert!(page.shows("<b>0.987</b>") && page.send(&file, &page.headers(), "").0 == 200);
        lab.write("retrim.toml", &tightened);
        assert!(
            page.shows("Do not run trial 2")
                && !page.shows("<b>0.987</b>")
                && page.send(&file, &page.headers(), "").0 == 404
        );
        assert_eq!(page.act(&page.telling("success")), 204);
    }
}

#[test]
fn the_page_leaves_another_robots_trial_alone() {
    let lab = Lab::new(PARAMETERS);
    let page = Page::serve(&lab, "");
    page.act(&json!({ "action": "follow" }));
    lab.run("ask --new").ok();
    page.act(&page.telling("crash"));
    assert_eq!(page.view()["number"], 3);
    lab.run("tell 2 success").ok();
    assert_eq!(lab.outcomes(), "crash success pending");
}

#[test]
fn undo_takes_back_one_step_and_revives_no_dropped_trial() {
    let lab = Lab::new(PARAMETERS);
    lab.shell("retrim ask; retrim tell 1 crash --score 2").ok();
    let page = Page::serve(&lab, "");
    let key = || {
        format!(
            "{}.{}",
            lab.history()[0]["id"].as_str().unwrap(),
            lab.history()[0]["corrections"].as_array().unwrap().len()
        )
    };
    assert_eq!(page.act(&json!({ "action": "amend", "trial": key(), "outcome": "timeout", "measurements": { "score": "" } })), 204);
    assert!(lab.history()[0]["score"].is_null());
    assert_eq!(page.act(&json!({ "action": "undo", "trial": key() })), 204);
    assert_eq!((lab.outcomes(), &lab.history()[0]["score"]), ("crash".into(), &json!(2.0)));
    lab.run("history --drop").ok();
    assert!(!page.shows("data-undo") && page.act(&json!({ "action": "undo", "trial": key() })) == 409);
    lab.run("tell 1 success --amend").fails(2, "dropped");
}

#[test]
fn a_private_study_needs_its_link_even_on_loopback() {
    let lab = Lab::new(PARAMETERS);
    lab.shell("chmod 600 retrim.toml").ok();
    let page = Page::serve(&lab, "");
    assert!(page.query.starts_with("token=") && page.send("GET /", &page.headers(), "").0 == 403);
}
