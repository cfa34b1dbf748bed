//! Writing compact SVG.

use maud::ToHtml;

/// The width of an average character, in pixels.
pub(super) const CHARACTER: f64 = 6.8;

const WORD_SEPARATORS: [char; 4] = ['_', '.', ' ', '/'];

/// A position in pixels.
pub(super) type Pixel = (f64, f64);

/// A tenth of a pixel is as fine as a screen shows. Far positions are drawn in, to keep the numbers short.
pub(super) fn round(pixels: f64) -> f64 {
    (pixels.clamp(-1e5, 1e5) * 10.0).round() / 10.0 + 0.0
}

/// `text` as XML, which has no way to hold control characters.
pub(super) fn escape(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
        .to_html()
        .into_string()
}

pub(super) fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER
}

/// `text`, with its middle cut out if it is wider than `pixels`. Long names tend to differ at their ends.
pub(super) fn shorten(text: &str, pixels: f64) -> String {
    if text_width(text) <= pixels {
        return text.to_owned();
    }
    let (kept, length) = (((pixels / CHARACTER) as usize).saturating_sub(1), text.chars().count());
    text.chars().take(kept / 3).chain(['…']).chain(text.chars().skip(length - (kept - kept / 3))).collect()
}

/// `text` in lines that fit `pixels`, broken at a space or else within a name. Only line `max_line_count` is shortened.
pub(super) fn wrap_text(text: &str, pixels: f64, max_line_count: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while let Some((limit, _)) = rest.char_indices().nth(((pixels / CHARACTER) as usize).max(1))
        && lines.len() + 1 < max_line_count
    {
        let separator = rest[..limit].rfind(' ').or(rest[..limit].rfind(WORD_SEPARATORS));
        let (line, remainder) = rest.split_at(separator.map_or(limit, |index| index + 1));
        lines.push(line.to_owned());
        rest = remainder;
    }
    lines.extend((!rest.is_empty()).then(|| shorten(rest, pixels)));
    lines
}

/// Labels that fit `pixels`. If some would not, the words that they all begin with go first. Labels that would then
/// read the same show the part in which they differ.
pub(super) fn shorten_all<'a>(labels: impl Iterator<Item = &'a str>, pixels: f64) -> Vec<String> {
    let labels: Vec<&str> = labels.collect();
    let is_too_wide = labels.iter().any(|label| text_width(label) > pixels);
    let shared_length = if is_too_wide && labels.len() > 1 { measure_shared_words(&labels) } else { 0 };
    let drop_prefix = |label: &str, length: usize| {
        if length == 0 { label.into() } else { format!("…{}", &label[length..]) }
    };
    let short: Vec<String> =
        labels.iter().map(|label| shorten(&drop_prefix(label, shared_length), pixels)).collect();
    let distinguish = |(label, own): (&&str, &String)| {
        let rivals = labels.iter().zip(&short).filter(|(other, text)| *text == own && *other != label);
        let prefix_length = rivals.map(|(other, _)| measure_shared_words(&[label, other])).max();
        prefix_length.map_or(own.clone(), |length| {
            let kept = drop_prefix(label, length);
            let visible: String =
                kept.chars().take(((pixels / CHARACTER) as usize).saturating_sub(1)).collect();
            if text_width(&kept) <= pixels { kept } else { visible + "…" }
        })
    };
    labels.iter().zip(&short).map(distinguish).collect()
}

/// The length in bytes of the whole words with which all `labels` begin, and after which each goes on.
fn measure_shared_words(labels: &[&str]) -> usize {
    let first = labels.first().copied().unwrap_or_default();
    let is_shared =
        |end: &usize| labels.iter().all(|label| label.len() > *end && label.starts_with(&first[..*end]));
    first.match_indices(WORD_SEPARATORS).map(|(index, _)| index + 1).rfind(is_shared).unwrap_or(0)
}

/// Path data through `points`, without those within half a pixel of the one before.
pub(super) fn polyline(points: impl IntoIterator<Item = Pixel>) -> String {
    let mut points = points.into_iter().map(|(x, y)| (round(x), round(y))).peekable();
    let Some(mut last) = points.next() else { return String::new() };
    let mut data = format!("M{} {}", last.0, last.1);
    let mut command = 'l';
    while let Some(point) = points.next() {
        let (dx, dy) = (round(point.0 - last.0), round(point.1 - last.1));
        if dx.abs().max(dy.abs()) > 0.5 || points.peek().is_none() {
            data += &format!("{command}{dx} {dy}");
            (last, command) = (point, ' ');
        }
    }
    data
}

/// Path data of the box between two corners.
pub(super) fn rectangle((x0, y0): Pixel, (x1, y1): Pixel) -> String {
    format!("M{} {}H{}V{}H{0}z", round(x0), round(y0), round(x1), round(y1))
}

/// SVG elements in the order of drawing.
#[derive(Default)]
pub(super) struct Canvas(pub String);

impl Canvas {
    pub fn path(&mut self, class: &str, attributes: &str, data: &str) {
        if !data.is_empty() {
            self.0 += &format!(r#"<path class="{class}"{attributes} d="{data}"/>"#);
        }
    }

    pub fn text(&mut self, class: &str, (x, y): Pixel, text: &str) {
        if !text.is_empty() {
            self.0 += &format!(
                r#"<text class="{class}" x="{}" y="{}">{}</text>"#,
                round(x),
                round(y),
                escape(text)
            );
        }
    }
}
