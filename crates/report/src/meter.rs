//! A rate as a figure and a bar.

use maud::{Output, ToHtml, html};

/// A rate from 0 to 1, with its 90% interval if it has one.
#[derive(Clone, Debug, PartialEq)]
pub struct Meter {
    /// What it is the rate of.
    pub label: String,
    /// The best guess.
    pub rate: f64,
    /// The two ends of its interval, and those in words.
    pub interval: Option<(f64, f64, String)>,
    /// A rate to mark on the bar.
    pub target: Option<f64>,
}

impl ToHtml for Meter {
    fn append_html_to(&self, output: &mut Output) {
        let (low, high) = self.interval.as_ref().map_or((0.0, self.rate), |(low, high, _)| (*low, *high));
        let left = |rate: f64| format!("left:{:.1}%", 100.0 * rate);
        output.push(html! {
            div.meter {
                span.label { (self.label) }
                span.figure {
                    b { (format!("{:.0}%", 100.0 * self.rate)) }
                    @if let Some((.., words)) = &self.interval { " " small { (words) } }
                }
                span.track aria-hidden="true" {
                    i.span style=(format!("{};width:{:.1}%", left(low), 100.0 * (high - low))) {}
                    @if let Some(target) = self.target { i.target style=(left(target)) {} }
                    i.point style=(left(self.rate)) {}
                }
            }
        });
    }
}
