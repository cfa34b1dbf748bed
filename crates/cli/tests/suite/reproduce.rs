//! `retrim reproduce`, in its quick form.

use std::collections::BTreeSet;

use crate::support::Lab;

/// Checks the page in `folder` against its data, and returns the names of its CSV files.
fn linked_files(lab: &Lab, folder: &str, page: &str) -> BTreeSet<String> {
    let page = lab.read(&format!("{folder}/{page}"));
    assert!(page.contains("This is a quick run") && page.matches("<svg xmlns").count() > 20);
    let links = page.split("href=\"data/").skip(1).map(|rest| rest[..rest.find('"').unwrap()].to_owned());
    let links: Vec<String> = links.collect();
    let files = std::fs::read_dir(lab.path(folder).join("data")).unwrap();
    let files: BTreeSet<String> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!((links.len(), &links.into_iter().collect()), (files.len(), &files));
    for name in &files {
        assert!(lab.read(&format!("{folder}/data/{name}")).lines().count() > 1, "{name}");
    }
    files
}

#[test]
fn the_thesis_is_one_page_with_every_table_as_csv() {
    let lab = Lab::empty();
    let result = lab.run("reproduce leest --quick --json").json();
    assert_eq!(result["page"], "retrim-leest/index.html");
    let files = linked_files(&lab, "retrim-leest", "index.html");
    for table in
        ["table-1", "table-3", "table-4", "table-4-1", "tables-5-6-3", "table-6-1", "table-6-2", "table-7-3"]
    {
        assert!(files.contains(&format!("{table}.csv")), "{table}");
    }
    assert!(lab.read("retrim-leest/data/table-3.csv").contains("Env. 3,Thesis,4.37,135,91.2"));
    assert!(lab.read("retrim-leest/index.html").contains("fitted to the thesis's own success rates"));
    let claims = result["claims"].as_array().unwrap();
    assert_eq!(claims.len() + 1, lab.read("retrim-leest/data/claims.csv").lines().count());
}

#[test]
fn the_rodents_report_is_the_same_on_any_number_of_threads() {
    let lab = Lab::empty();
    let text = lab.run("reproduce capi --quick --out one/rodent.html --threads 1").ok().out;
    assert!(
        text.lines()
            .any(|line| line.starts_with("reproduced") && line.ends_with("Searching suits environment 1."))
    );
    lab.run("reproduce capi --quick --out three --threads 3").ok();
    let page = lab.read("one/rodent.html");
    assert!(page == lab.read("three/index.html"));
    assert!(
        !page.contains("0 of 0")
            && page.contains("Every evolution here has 32 individuals and 5 generations")
    );
    assert!(text.lines().any(|line| line.starts_with("not tested") && line.ends_with("switches strategy.")));
    assert!(linked_files(&lab, "one", "rodent.html").contains("harder-world.csv"));
    lab.run("reproduce capi --quick --out part --only cooling").ok();
    assert_eq!(lab.read("part/data/ablations.csv"), lab.read("three/data/ablations.csv"));
}

#[test]
fn only_runs_the_sections_whose_title_holds_the_text() {
    let lab = Lab::empty();
    let ran = lab.run("reproduce leest --quick --only TRASH").ok();
    assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
    assert!(ran.out.contains("The best variant converges") && !ran.out.contains("DIPS"));
    assert!(
        lab.path("retrim-leest/data/table-4-1.csv").exists()
            && !lab.path("retrim-leest/data/table-3.csv").exists()
    );

    lab.run("reproduce capi --only trash").fails(2, "The plain actor-critic");
    assert!(!lab.path("retrim-capi").exists());
}

#[test]
fn a_folder_that_cannot_be_made_is_refused_before_any_experiment() {
    let lab = Lab::empty();
    lab.write("taken", "");
    let ran = lab.run("reproduce leest --out taken").fails(2, "cannot make the folder taken");
    assert_eq!(ran.err.lines().count(), 1);
}
