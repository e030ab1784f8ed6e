//! Counts as bars of text. Any count above zero shows, so that a lull is never taken for an outage.

use crate::store::series::{Sample, Series};
use crate::time::{self, DAY, HOUR, MINUTE, Time};
use jiff::tz::TimeZone;

const ROWS: usize = 10;
const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The dots of a Braille cell's left and right half, filled from below.
const DOTS: [[u32; 5]; 2] = [[0, 0x40, 0x44, 0x46, 0x47], [0, 0x80, 0xa0, 0xb0, 0xb8]];
const BRAILLE: u32 = 0x2800;
/// The times that may lie between two labels.
const STEPS: [Time; 16] = [
    15,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
    28 * DAY,
];
const COLUMNS_PER_LABEL: Time = 10;

pub fn newest(samples: &[Sample], room: usize) -> &[Sample] {
    &samples[samples.len().saturating_sub(room)..]
}

/// One character a sample, and a dot for none.
pub fn sparkline(samples: &[Sample]) -> String {
    let top = peak(samples);
    let bar = |sample: &Sample| if sample.count > 0 { BLOCKS[height(sample.count, top, 8)] } else { '·' };
    samples.iter().map(bar).collect()
}

/// A chart with axes, and the samples that it had room for. Where a column for each sample is too
/// wide, two share a column, side by side.
pub fn chart<'a>(series: &'a Series, width: usize, zone: &TimeZone) -> (&'a [Sample], String) {
    let margin = round_up(peak(&series.samples)).to_string().len();
    let room = width.saturating_sub(margin + 2).max(1);
    let per_column = if series.samples.len() <= room { 1 } else { 2 };
    let shown = newest(&series.samples, room.saturating_mul(per_column));
    let top = round_up(peak(shown));
    let mut picture = String::new();
    for row in (0..ROWS).rev() {
        // A row's label is the count that fills it.
        let scaled = i128::from(top) * (row as i128 + 1);
        let is_labelled = (row + 1) % (ROWS / 2) == 0 && scaled % ROWS as i128 == 0;
        let (label, axis) =
            if is_labelled { ((scaled / ROWS as i128).to_string(), '┤') } else { (String::new(), '│') };
        let bars: String = shown.chunks(per_column).map(|samples| cell(samples, per_column, top, row)).collect();
        picture += &format!("{label:>margin$} {axis}{}\n", bars.trim_end());
    }
    let (axis, labels) = time_axis(shown, series.precision, per_column, zone);
    picture += &format!("{:>margin$} └{axis}\n{:margin$}  {labels}\n", 0, "");
    (shown, picture)
}

fn cell(samples: &[Sample], per_column: usize, top: i64, row: usize) -> char {
    let filled =
        |sample: &Sample, steps| height(sample.count, top, ROWS * steps).saturating_sub(row * steps).min(steps);
    if per_column == 1 {
        return BLOCKS[filled(&samples[0], 8)];
    }
    let dots: u32 = samples.iter().zip(DOTS).map(|(sample, half)| half[filled(sample, 4)]).sum();
    char::from_u32(BRAILLE + dots).filter(|_| dots > 0).unwrap_or(' ')
}

/// The axis with its ticks, and the line of labels under it. Ticks fall on round local times.
fn time_axis(samples: &[Sample], precision: Time, per_column: usize, zone: &TimeZone) -> (String, String) {
    let least = precision * per_column as Time * COLUMNS_PER_LABEL;
    let step = STEPS.into_iter().find(|&step| step >= least).unwrap_or(least);
    let local = |at: Time| at + Time::from(zone.to_offset(time::timestamp(at)).seconds());
    let mut axis = vec!['─'; samples.len().div_ceil(per_column)];
    let mut labels = String::new();
    for (index, sample) in samples.iter().enumerate() {
        let (start, column) = (sample.time.0, index / per_column);
        let round = local(start + precision - 1).div_euclid(step) * step;
        let pattern = match step {
            _ if step > 28 * DAY => "%Y-%m-%d",
            _ if round % DAY == 0 => "%b %-d",
            ..MINUTE => "%H:%M:%S",
            _ => "%H:%M",
        };
        let label = time::timestamp(round).strftime(pattern).to_string();
        let has_room = (labels.is_empty() || labels.len() < column) && column + label.len() <= axis.len();
        if round > local(start - 1) && has_room {
            axis[column] = '┬';
            labels = format!("{labels:column$}{label}");
        }
    }
    (axis.into_iter().collect(), labels)
}

fn peak(samples: &[Sample]) -> i64 {
    samples.iter().map(|sample| sample.count).fold(1, i64::max)
}

/// How many of `steps` a count fills.
fn height(count: i64, top: i64, steps: usize) -> usize {
    if count > 0 { ((count as f64 / top as f64 * steps as f64).round() as usize).clamp(1, steps) } else { 0 }
}

/// The next number that reads well on an axis, as does its half.
fn round_up(count: i64) -> i64 {
    let power = 10_i64.pow(count.ilog10());
    let tenths = [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].into_iter();
    tenths.filter_map(|tenths| Some(power.checked_mul(tenths)? / 10)).find(|&round| round >= count).unwrap_or(count)
}
