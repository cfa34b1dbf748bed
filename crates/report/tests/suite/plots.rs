use retrim_report::{Axis, Plot, Series, Table, html, page};

fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).expect("well-formed XML");
    let labels = document.descendants().filter(|node| node.has_tag_name("text"));
    labels.filter_map(|node| node.text()).map(str::to_owned).collect()
}

fn every_mark(name: &str, a: f64, b: f64) -> [Series; 8] {
    [
        Series::line(name, [(a, b), (b, a)]),
        Series::band(name, [(a, a, b), (b, a, b)]),
        Series::points(name, [(a, b)]),
        Series::intervals(name, [(a, a, b)]),
        Series::bars(name, [(a, b)]),
        Series::paths(name, [vec![(a, a), (b, b)], vec![]]),
        Series::boxes(name, [(a, a, b, b)]),
        Series::heat(name, vec![a, b], vec![b], vec![a, b], (0.0, 1.0)),
    ]
}

#[test]
fn text_stays_text() {
    let name = "<b>\"&</svg>";
    let plot = Plot::new(name, Axis::new(name).categories([name]), Axis::new("bell\u{7}"))
        .with_all(every_mark(name, 0.0, 1.0))
        .rule_y(0.5, name);
    assert_eq!(texts(&plot.svg()).iter().filter(|text| *text == name).count(), 5);
    let mut table = Table::new(name, [name]);
    table.row([name]);
    assert!(!page(name, html! { (plot) (table) }).contains("<b>"));
}

#[test]
fn any_numbers_give_a_valid_picture() {
    let awkward =
        [0.0, -1.0, 1.0, 1.0 + 1e-15, 1e-320, 1e-30, 1e299, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
    for (a, b) in awkward.iter().flat_map(|&a| awkward.map(|b| (a, b))) {
        for axis in [Axis::new("x"), Axis::new("x").log(), Axis::new("x").range(a, b), Axis::new("x").whole()]
        {
            let plot =
                Plot::new("", axis.clone(), axis).with_all(every_mark("s", a, b)).rule_x(a, "").rule_y(b, "");
            for svg in [plot.svg(), plot.equal_scales().svg()] {
                assert!(
                    texts(&svg).len() < 60 && !svg.contains("NaN") && !svg.contains("inf"),
                    "{a} {b}: {svg}"
                );
            }
        }
    }
}

#[test]
fn ticks_are_round_numbers() {
    let plot = Plot::new("", Axis::new("").range(0.001, 1000.0).log(), Axis::new("").range(-0.2, 0.6));
    let expected = ["0.001", "0.01", "0.1", "1", "10", "100", "1000", "−0.2", "0", "0.2", "0.4", "0.6"];
    assert_eq!(texts(&plot.svg()), expected);
}

#[test]
fn a_long_series_makes_a_small_file() {
    let points = || (0..100_000).map(|step| (f64::from(step), f64::from(step).sqrt()));
    let plot = Plot::new("", Axis::new(""), Axis::new(""));
    assert!(plot.with(Series::line("", points())).with(Series::points("", points())).svg().len() < 70_000);
}

#[test]
fn long_names_stay_distinguishable() {
    let names = ["local", "global"]
        .map(|word| format!("navigation_stack_{word}_costmap_inflation_layer_scaling_factor"));
    let title = format!("{} and {}", names[0], names[1]);
    let categories = Axis::new("").categories([&names[0], &names[1], "speed"]);
    let texts = texts(&Plot::new(&title, Axis::new(""), categories).size(330, 100).svg());
    assert!(
        texts.concat().starts_with(&title) && texts.iter().all(|text| text.chars().count() <= 38),
        "{texts:?}"
    );
    for word in ["…local", "…global"] {
        assert!(texts.iter().any(|text| text.starts_with(word)), "{texts:?}");
    }
}

#[test]
fn limited_series_does_not_flatten_the_others() {
    let plot = Plot::new("", Axis::new("").categories([""]), Axis::new(""))
        .with(Series::points("", [(0.0, 1.0), (0.0, 2.0)]));
    let band = Series::band("", [(0.0, -1e3, 1e3), (0.1, 0.5, 2.5)]).limit_stretch(0.5);
    assert_eq!(texts(&plot.with(band).svg()), ["0.5", "1.0", "1.5", "2.0", "2.5"]);
}
