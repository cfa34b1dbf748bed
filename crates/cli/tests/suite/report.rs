//! The report says what `best` says, stands alone, and keeps users' text as text.

use crate::support::{DEMO, Lab, PARAMETERS, copy_of_demo};

fn assert_stands_alone(html: &str) {
    for reference in ["<script", " src=", "url(", "@import", "href=\"http", "NaN"] {
        assert!(!html.contains(reference), "{reference}");
    }
}

#[test]
fn the_demo_writes_a_report_with_every_section() {
    let lab = Lab::empty();
    lab.shell(&copy_of_demo()).ok();
    let demo = &DEMO.1;
    assert!(demo["after"].as_f64().unwrap() > demo["before"].as_f64().unwrap() + 0.3, "{demo}");
    let after_five = |way: &str| demo[way]["success"][2][1].as_f64().unwrap();
    assert!(demo["trials"] == 5 && after_five("with_rehearsal") > after_five("without_rehearsal"), "{demo}");
    assert!(after_five("without_measurements") > after_five("without_rehearsal"), "{demo}");
    let html = lab.read("retrim-demo/report.html");
    assert_stands_alone(&html);
    for section in [
        "flight-paths",
        "progress",
        "the-modelled-landscape",
        "what-mattered",
        "the-tree",
        "the-files",
        "every-trial",
    ] {
        assert!(html.contains(&format!("<section id=\"{section}\"")), "{section}");
    }
    let best = lab.run("best --study retrim-demo --json").json();
    let opening = &html[..html.find("<nav").unwrap()];
    for rate in [&best["success"]["estimate"], &best["start_success"]["estimate"], &demo["after"]] {
        assert!(opening.contains(&format!("<b>{:.0}%</b>", 100.0 * rate.as_f64().unwrap())), "{rate}");
    }
    let new = best["changed"][0]["to"].to_string();
    assert!(opening.contains(&new) && html.contains(&format!("<tspan class=\"new\">{new}<")), "{new}");
}

#[test]
fn the_second_demo_calms_a_loop_and_shows_it_before_and_after() {
    let lab = Lab::empty();
    let demo = lab.run("demo --world servo --json").json();
    assert!(demo["after"].as_f64().unwrap() < 0.9 * demo["before"].as_f64().unwrap(), "{demo}");
    let html = lab.read("retrim-demo/report.html");
    assert!(html.contains("<h1>Tuning took error from about") && html.contains("after: trial 4"));
    assert!(html.contains("a motor lag of 30 ms and a sensor delay of 20 ms"));
    lab.run("verify --study retrim-demo").ok();
}

#[test]
fn markup_stays_text_and_each_plot_is_a_file_of_its_own() {
    let lab = Lab::new(&format!(
        r#"situations = ["<xss>"]
        {PARAMETERS}
        [parameters."../<xss>"]
        start = "<xss>"
        choices = ["<xss>", "]]>"]
        [parameters.rate]
        file = "tree.xml"
        at = "Go@rate"
        range = [0.001, 10.0]
        scale = "log"
        [outcomes]
        "<xss>" = "crash""#
    ));
    lab.write(
        "tree.xml",
        r#"<root BTCPP_format="4"><BehaviorTree ID="&lt;xss>"><Go rate="0.1"/></BehaviorTree></root>"#,
    );
    lab.shell("retrim ask; retrim tell 1 success --note '<xss>old'; retrim tell 1 '<xss>' --amend --note '<xss>new'").ok();
    lab.run("report --plots plots").ok();
    let html = lab.read("report.html");
    assert_stands_alone(&html);
    assert!(
        !html.contains("<xss")
            && html.contains("&lt;xss&gt;new")
            && html.contains("was success, “&lt;xss&gt;old”")
    );
    let plots: Vec<_> =
        std::fs::read_dir(lab.path("plots")).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(plots.len() > 10);
    for svg in plots.iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        assert!(
            roxmltree::Document::parse(&svg).unwrap().descendants().any(|node| node.has_tag_name("style"))
        );
    }
}

#[test]
fn nothing_is_claimed_without_evidence() {
    let lab = Lab::new(PARAMETERS);
    lab.run("report").ok();
    assert!(lab.read("report.html").contains("<h1>No trial has a result yet"));
    lab.shell("for n in 1 2 3; do retrim ask; retrim tell $n crash; done; retrim report").ok();
    assert!(lab.read("report.html").contains("<h1>No trial has succeeded yet"));
    lab.shell("retrim tell 1 success --amend; retrim report").ok();
    assert!(lab.read("report.html").contains("<h1>There is no evidence"));
}

#[test]
fn a_report_never_replaces_another_kind_of_file() {
    let lab = Lab::new(PARAMETERS);
    lab.run("ask").ok();
    lab.run("report --out retrim.db").fails(2, "left alone");
    assert_eq!(lab.outcomes(), "pending");
}

#[test]
fn simulate_draws_the_flights_that_it_counts() {
    let lab = Lab::empty();
    let through =
        lab.run("simulate delfly/baseline -n 5 --json --plot").json()["outcomes"]["success"].clone();
    let svg = lab.read("flights.svg");
    roxmltree::Document::parse(&svg).unwrap();
    assert!(svg.contains(&format!("{through} of 5 get out")) && svg.contains("evade_rudder"));
}

#[test]
fn completions_know_the_options() {
    assert!(Lab::empty().run("completions bash").ok().out.contains("--whole-budget"));
}
