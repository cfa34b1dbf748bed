//! The status in plain words. They name no command, since they are read through every door.

use std::fmt;

use retrim_tune::{Change, Interval, PriorTrust, Side, Verdict};

use super::{Arm, Best, Finding, Measured, Next, Notice, Obstacle, Proof, TrialCounts, Verification};
use crate::definition::Goal;

/// A claim is made once it is this probable.
pub const CONVINCING: f64 = 0.9;

/// A rate from 0 to 1 as a whole percentage.
pub fn percent(rate: f64) -> String {
    format!("{:.0}%", 100.0 * rate)
}

/// A rate's interval, as in `62 to 93%`.
pub fn span(interval: &Interval) -> String {
    let (low, high) = outward(100.0 * interval.low, 100.0 * interval.high, 0);
    format!("{low} to {high}%")
}

/// A rate and its interval, as in `81% (90% interval 62 to 93%)`.
pub fn rate(interval: &Interval) -> String {
    format!("{} (90% interval {})", percent(interval.estimate), span(interval))
}

/// A quantity, with the digits that its interval's width supports. The unit may be empty.
pub fn amount(interval: &Interval, unit: &str) -> String {
    format!("{:.*} {unit}", digits(interval), interval.estimate).trim_end().into()
}

/// The same with its interval.
pub fn quantity(interval: &Interval, unit: &str) -> String {
    let (low, high) = outward(interval.low, interval.high, digits(interval));
    format!("{} (90% interval {low} to {high})", amount(interval, unit))
}

/// A count and its noun, as in `1 trial` and `2 trials`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A change in the world, as a sentence.
pub fn change(change: &Change) -> String {
    let kind = if change.recalled { "went back to an earlier state" } else { "changed" };
    format!(
        "The world {kind} at about trial {}, which was noticed at trial {}.",
        change.since, change.noticed
    )
}

fn digits(interval: &Interval) -> usize {
    let size = (interval.high - interval.low).max(interval.estimate.abs() * 1e-4);
    if size > 0.0 { (1.0 - size.log10().floor()).clamp(0.0, 15.0) as usize } else { 0 }
}

/// An interval's ends are rounded away from each other, so that it never claims more than is known.
fn outward(low: f64, high: f64, digits: usize) -> (String, String) {
    let scale = 10f64.powi(digits as i32);
    let [low, high] =
        [(low * scale + 1e-9).floor(), (high * scale - 1e-9).ceil()].map(|end| end / scale + 0.0);
    (format!("{low:.digits$}"), format!("{high:.digits$}"))
}

pub(super) fn headline(best: &Best) -> String {
    let (before, after) = (percent(best.start_success.estimate), percent(best.success.estimate));
    let counts = |arm: &Arm| format!("{} of {} succeeded", arm.successes, arm.trials);
    let goals = best.measurements.iter().filter(|(_, measured)| measured.goal.is_some());
    let goals = goals.map(|(name, Measured { value, start, unit, .. })| {
        format!("{name} from about {} to about {}", amount(start, unit), amount(value, unit))
    });
    // A start that mostly fails has no typical value of a goal, unless a loop model simulates it.
    let has_loop_model = best.loops.iter().any(|report| report.plant.is_some());
    let goals = Some(goals.collect::<Vec<_>>().join(", and "))
        .filter(|goals| !goals.is_empty() && (best.start_success.estimate >= 0.5 || has_loop_model));
    match (best.finding, goals) {
        (Finding::NoResult, _) => "No trial has a result yet".into(),
        (Finding::NoSuccess, _) => "No trial has succeeded yet".into(),
        (Finding::VerificationFailed, _) => describe_failure(best),
        (Finding::Unmeasured, _) => {
            format!(
                "The limit on `{}` is unchecked: trials that reported success did not measure it",
                list_unmeasured(best)
            )
        }
        (Finding::RecentFailures, _) => {
            format!("This setting has been failing: {}", best.recent.map(describe_latest).unwrap_or_default())
        }
        (Finding::Verifying, _) => format!(
            "A verification is under way: so far {}",
            best.verification().map(|attempt| counts(&attempt.recommended)).unwrap_or_default()
        ),
        (Finding::Verified, goals) => {
            let which = if best.changed.is_empty() { "The start" } else { "The new setting" };
            let measured = match best.certificate.filter(|_| best.proof == Proof::Certified) {
                Some(test) => {
                    let TrialCounts { trials, crashes, limit_violations, .. } = best.counts;
                    let incidents = describe_incidents(crashes, limit_violations);
                    let scope = if incidents.is_empty() {
                        String::new()
                    } else {
                        format!(". Of all its {trials} trials")
                    };
                    format!("is certified: {} of {} succeeded{scope}{incidents}", test.successes, test.trials)
                }
                None => format!(
                    "passed its verification: {}",
                    find_passed_arm(best)
                        .map(|arm| counts(arm) + &describe_incidents(arm.crashes, arm.limit_violations))
                        .unwrap_or_default()
                ),
            };
            let goals =
                goals.filter(|_| best.chance_better >= CONVINCING).map(|goals| format!(". It takes {goals}"));
            format!("{which} {measured}{}", goals.unwrap_or_default())
        }
        (Finding::Drifting, _) => match best.changes.last() {
            Some(change) => format!(
                "The world changed at about trial {}; the best setting now has about {after} success",
                change.since
            ),
            None => format!("The best setting now has about {after} success"),
        },
        (Finding::Better, Some(goals)) if has_loop_model && best.tried == 0 => {
            format!("Gains that have not run yet are predicted to take {goals}")
        }
        (Finding::Better, Some(goals)) => format!("Tuning took {goals}"),
        (Finding::Better, None)
            if best.goal == Goal::Success || best.success.low > best.start_success.estimate =>
        {
            format!("Success rose from about {before} to about {after}")
        }
        (Finding::Better, None) => format!("A better setting was found, with about {after} success"),
        (Finding::MaybeBetter, Some(goals)) => {
            format!("Tuning may have taken {goals}, but that is not yet certain")
        }
        (Finding::MaybeBetter, None) => format!(
            "Success may have risen from about {before} to about {after}, but that is not yet certain"
        ),
        (Finding::StartWorks, _) => format!("The start already works, with about {after} success"),
        (Finding::NoEvidence, _) => "There is no evidence of improvement yet".into(),
    }
}

/// The headline of `Finding::VerificationFailed`, which may be about a setting other than the recommendation.
fn describe_failure(best: &Best) -> String {
    let describe_counts = |attempt: &Verification| {
        format!("{} of {} succeeded", attempt.recommended.successes, attempt.recommended.trials)
    };
    let own = best.verification().filter(|latest| latest.failed);
    let latest = best.verifications.iter().rfind(|attempt| attempt.recommended.trials > 0);
    let other = best.verifications.iter().rfind(|attempt| attempt.failed && !attempt.of_recommendation);
    match (own, best.shortfall, &best.failed_situation) {
        (_, None, Some(name)) => {
            format!("This setting failed its verification: every trial in \"{name}\" failed")
        }
        (Some(attempt), ..) => format!("The verification fell short: {}", describe_counts(attempt)),
        (None, Some(counts), _) => {
            format!("This setting has fallen short of the target: {}", describe_latest(counts))
        }
        _ if let Some(attempt) = other => format!(
            "This setting is not verified, and another one failed its verification: {}",
            describe_counts(attempt)
        ),
        _ if latest.is_some_and(|attempt| attempt.of_recommendation) => {
            "This setting fell short of the target after its verification".into()
        }
        _ => "This setting is not verified, and another one fell short of the target".into(),
    }
}

/// A clause for each count that is not 0, each with a leading comma.
fn describe_incidents(crash_count: usize, violation_count: usize) -> String {
    let incidents = [(crash_count, "crashed"), (violation_count, "broke a limit")].into_iter();
    incidents.filter(|(count, _)| *count > 0).map(|(count, verb)| format!(", {count} {verb}")).collect()
}

/// The trials of the recommendation in its latest finished verification.
fn find_passed_arm(best: &Best) -> Option<&Arm> {
    let attempt = best.verifications.iter().rfind(|attempt| attempt.of_recommendation && attempt.finished)?;
    Some(&attempt.recommended)
}

/// What a pass or a certificate shows. Only a lower bound at or above `target` supports a claim that it is met.
fn describe_pass(best: &Best) -> String {
    let target = format!("the target of {}", percent(best.target));
    let Some(arm) = find_passed_arm(best).filter(|_| best.proof == Proof::Passed) else {
        return format!("Its trials show with 95% confidence that it meets {target}.");
    };
    // The bound of all attempts together keeps a retry from claiming more than they show.
    let attempts = best.verifications.iter().filter(|attempt| attempt.of_recommendation);
    let (success_count, trial_count) = attempts.fold((0, 0), |(successes, trials), attempt| {
        (successes + attempt.recommended.successes, trials + attempt.recommended.trials)
    });
    let lower_bound = arm.success.low.min(Interval::exact(success_count, trial_count).low);
    let incidents = describe_incidents(arm.crashes, arm.limit_violations);
    let summary = format!("It passed with {} of {} successes{incidents}.", arm.successes, arm.trials);
    if lower_bound >= best.target {
        format!("{summary} That shows with 95% confidence that it meets {target}.")
    } else {
        let shown = (100.0 * lower_bound).floor();
        format!(
            "{summary} That shows a success rate above {shown}% with 95% confidence, and does not show {target}."
        )
    }
}

fn describe_latest(counts: TrialCounts) -> String {
    format!("{} of its latest {} succeeded", counts.successes, counted(counts.trials, "trial"))
}

fn list_unmeasured(best: &Best) -> String {
    let names = best.notices.iter().filter_map(|notice| match notice {
        Notice::Unmeasured { measurement, .. } => Some(measurement.as_str()),
        _ => None,
    });
    names.collect::<Vec<_>>().join("`, `")
}

pub(super) fn sentences(best: &Best) -> Vec<String> {
    let mut lines = vec![changes(best), estimate(best)];
    let declared = best.measurements.iter().filter(|(_, measured)| measured.declared);
    lines.extend(declared.map(|(name, Measured { value, start, unit, .. })| match best.changed.is_empty() {
        true => format!("Its mean {name} is about {}.", quantity(value, unit)),
        false => format!(
            "Its mean {name} is about {}, against about {} at the start.",
            quantity(value, unit),
            amount(start, unit)
        ),
    }));
    lines.extend(super::loops::describe_loops(best));
    let situations = best.situations.iter().filter(|_| best.recent.is_none());
    lines.extend(situations.map(|(name, success)| format!("In \"{name}\": {}.", rate(success))));
    if best.conflict {
        lines.push("No one setting seems to serve all the situations, so consider one for each.".into());
        lines.extend(best.specialists.iter().map(|(name, best)| {
            format!(
                "For \"{name}\" alone, {} succeeds about {}.",
                crate::describe(&best.parameters),
                rate(&best.success)
            )
        }));
    }
    lines.extend(best.certificate.filter(|test| test.low >= 0.5).map(|test| {
        let (counts, low) = (format!("{} of {} trials", test.successes, test.trials), (100.0 * test.low).floor());
        format!("While the tuner held this setting, {counts} succeeded, which shows a rate above {low}% with 95% confidence.")
    }));
    lines.extend((best.next != Next::Widen && !best.widen.is_empty()).then(|| limits(best)));
    if best.trials > 0 {
        lines.extend(gain(best).into_iter().chain([importance(best)]));
    }
    lines.extend(super::behaviors::describe_behaviors(best));
    lines.extend(best.priors.iter().flat_map(|prior| trust(prior, best.trials)));
    lines.extend(best.notices.iter().map(Notice::to_string));
    lines.extend(best.changes.iter().rev().take(3).rev().map(change));
    lines.extend(best.verifications.iter().map(|attempt| match attempt.of_recommendation {
        true => attempt.to_string(),
        false => format!("{attempt} That was another setting, so it proves nothing about this one."),
    }));
    lines.push(advice(best));
    lines
}

fn changes(best: &Best) -> String {
    let changes =
        best.changed.iter().map(|change| format!("{} from {} to {}", change.name, change.from, change.to));
    match best.changed.len() {
        0 => "Keep the start setting.".into(),
        1..=6 => format!("Change {}.", changes.collect::<Vec<_>>().join(", ")),
        many => format!("Change {many} of the {} parameters.", best.parameters.len()),
    }
}

fn estimate(best: &Best) -> String {
    let tried = match best.tried {
        0 => "This exact setting has not been run".into(),
        times => format!("This exact setting was run {}", counted(times, "time")),
    };
    let (success, trials) = (rate(&best.success), counted(best.trials, "real trial"));
    match best.recent.map(describe_latest) {
        Some(latest) => {
            format!("Success is about {success}: {latest}, which overrules the model's estimate. {tried}.")
        }
        None => format!(
            "Success is about {success}: a model's estimate from {trials}, not a measurement. {tried}."
        ),
    }
}

fn gain(best: &Best) -> Option<String> {
    let (start, chance) = (rate(&best.start_success), percent(best.chance_better.min(0.99)));
    let now = if best.drift { "now " } else { "" };
    Some(match best.finding {
        Finding::VerificationFailed => "The model expected more of the verified setting than it gave, so do not rely on its estimates yet.".into(),
        _ if best.recent.is_some() || best.finding == Finding::Unmeasured => return None,
        _ if best.changed.is_empty() && best.finding != Finding::NoEvidence => return None,
        _ if best.chance_better >= CONVINCING && !best.changed.is_empty() => {
            format!("It is better than the start with {chance} probability; the start {now}succeeds about {start}.")
        }
        Finding::NoEvidence | Finding::NoSuccess => format!("There is no evidence of improvement over the start, which succeeds about {start}."),
        _ => format!("Whether it beats the start is not yet certain ({chance} probability); the start {now}succeeds about {start}."),
    })
}

fn importance(best: &Best) -> String {
    let mut ranked: Vec<_> = best.importance.iter().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(a.1));
    let above = |least: f64| ranked.iter().filter(move |(_, chance)| **chance >= least);
    let shown: Vec<_> = above(CONVINCING).map(|(name, _)| name.as_str()).collect();
    let likely: Vec<_> =
        above(0.5).take(3).map(|(name, chance)| format!("{name} ({})", percent(**chance))).collect();
    if !shown.is_empty() {
        format!("What mattered: {}.", shown.join(", "))
    } else if best.chance_better >= CONVINCING && !likely.is_empty() {
        format!("Which parameters mattered is not yet clear; most likely {}.", likely.join(", "))
    } else {
        "No parameter has been shown to matter.".into()
    }
}

fn trust(prior: &PriorTrust, trials: usize) -> impl Iterator<Item = String> {
    let share = match trials {
        0 => format!("With no real trial yet, this is the most robust setting according to {}.", prior.name),
        _ => format!("Given the real trials, {} carries {} of the belief.", prior.name, percent(prior.trust)),
    };
    let constants =
        prior.constants.iter().map(|(name, value)| format!("{name} near {}", quantity(value, "")));
    let constants = constants.collect::<Vec<_>>().join(", ");
    [share]
        .into_iter()
        .chain((!constants.is_empty()).then(|| format!("The real trials point to {constants}.")))
}

fn limits(best: &Best) -> String {
    let limits = best.widen.iter().map(|limit| {
        format!(
            "the {} limit of {}",
            if limit.side == Side::Low { "lower" } else { "upper" },
            limit.parameter
        )
    });
    format!(
        "The best setting seems to lie at or past {}. If that is safe, widen the range, which may gain more.",
        limits.collect::<Vec<_>>().join(" and ")
    )
}

/// What is left to do with a setting that has passed.
fn describe_remaining_step(best: &Best) -> String {
    let unfiled: Vec<&str> =
        best.changed.iter().filter(|change| !change.is_in_file).map(|change| change.name.as_str()).collect();
    match best.applied {
        false if best.has_files => "Apply it to your files.".into(),
        _ if best.changed.is_empty() => "The start can stay.".into(),
        false => "Set these values on your robot.".into(),
        true if unfiled.is_empty() => "Your files hold this setting, so nothing is left to do.".into(),
        true => format!("Your files hold their part of it. Set {} on your robot.", unfiled.join(", ")),
    }
}

fn advice(best: &Best) -> String {
    let target = format!("the target of {}", percent(best.target));
    let left = format!("the budget has {} left", counted(best.remaining, "trial"));
    let failed = best.finding == Finding::VerificationFailed;
    let open = best.verifications.last().filter(|last| last.is_open());
    let uncovered = best.verification().map_or(&[][..], |latest| &latest.uncovered_situations);
    match (best.next, &best.obstacle) {
        (Next::Stopped, Some(Obstacle::Crashes)) => format!(
            "Stopped: {} reached `max_crashes`. Check the robot, and raise `max_crashes` to go on.",
            if best.crashes == 1 { "1 crash has".into() } else { format!("{} crashes have", best.crashes) }
        ),
        (Next::Stopped, Some(Obstacle::Edited(_))) => {
            "Stopped: a tuned file, a parameter or a measurement was changed, so these estimates may not hold. Keep the history or drop it to go on.".into()
        }
        (Next::Stopped, Some(Obstacle::Unusable(_))) => "Stopped: the study file or a tuned file cannot be used. Mend it to go on.".into(),
        (Next::Stopped, obstacle) => format!(
            "Stopped: no setting is known to meet {target}, and {} to go on{}.",
            if obstacle.is_some() { "the budget is spent. Raise `budget`" } else { "the method has nothing more to try. Change the ranges or the method" },
            if failed { ", or lower `target` if less will do" } else { "" }
        ),
        (Next::Tune | Next::Verify, _) if best.finding == Finding::Unmeasured => format!(
            "Report `{}` in every trial, and amend the trials that lack it if you have the values. Then go on.",
            list_unmeasured(best)
        ),
        (Next::Apply, _) => format!("{} {}", describe_pass(best), describe_remaining_step(best)),
        (Next::Widen, _) if !best.widen.is_empty() => limits(best),
        (Next::Widen, _) => format!(
            "Nothing in these ranges is likely to work: even the best setting succeeds only about {} of the time. Widen \
             the ranges, tune other parameters, or look for a fault in the robot.",
            percent(best.success.estimate)
        ),
        (Next::Verify, _) => match (best.proof, best.verdict) {
            (Proof::UnderWay, _) if open.is_some_and(Verification::has_crashing_start) => {
                "The start keeps crashing in this comparison. Verify the setting without it.".into()
            }
            (Proof::UnderWay, _) => "A verification is under way: run the rest of its trials.".into(),
            _ if open.is_some_and(|open| !open.failed) => {
                "The setting under verification no longer lies within the study's limits. Verify this one instead.".into()
            }
            (Proof::Inconclusive, _) if best.verification().is_some_and(|latest| latest.failed) => {
                "Its latest verification failed, but its trials since then have done better. Verify it again.".into()
            }
            (Proof::Inconclusive, _) if !uncovered.is_empty() => {
                format!("Its verification had no success in \"{}\". Verify it with more trials.", uncovered.join("\", \""))
            }
            (Proof::Inconclusive, _) => "Its verification had too few trials to show much. Verify it with more.".into(),
            (_, Verdict::TargetReached) if best.goal == Goal::Success => format!("The tuner expects it to meet {target}. Verify it in fresh trials."),
            (_, Verdict::TargetReached | Verdict::LittleToGain) => "More trials are unlikely to help much. Verify it in fresh trials.".into(),
            (_, Verdict::Finished) => "The method has finished its plan. Verify the setting in fresh trials.".into(),
            _ => "The budget is spent, and more trials may still help: raise `budget` to go on, or verify the setting in fresh trials.".into(),
        },
        (Next::Tune, _) if open.is_some() => "The open verification can no longer pass. Abandon it and keep tuning.".into(),
        (Next::Tune, _) if let Some(name) = &best.failed_situation => {
            format!("Keep tuning, since this setting always failed in \"{name}\".")
        }
        (Next::Tune, _) if best.drift && (failed || best.recent.is_some()) => {
            format!("Do not rely on this setting. Keep telling every run, so that the tuner can find one that meets {target}.")
        }
        (Next::Tune, _) if best.drift && best.holding => "Keep telling every run: the tuner holds this setting while it works.".into(),
        (Next::Tune, _) if best.drift => format!("Keep telling every run: the tuner is exploring, to find a setting that meets {target}."),
        (Next::Tune, _) if best.holding && !failed && best.recent.is_none() => format!("Keep going: the tuner is holding this setting, to prove that it meets {target}, and {left}."),
        (Next::Tune, _) if failed => format!("Keep tuning, since the verified setting fell short of {target}: {left}."),
        (Next::Tune, _) => format!("Keep going: {left}."),
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverTold { measurement, nearest } => {
                write!(f, "No trial has reported `{measurement}`, so nothing is being done about it.")?;
                nearest
                    .iter()
                    .try_for_each(|nearest| write!(f, " The nearest name that was reported is `{nearest}`."))
            }
            Self::Unmeasured { measurement, trials } => write!(
                f,
                "`{measurement}` has a limit, and is missing from {} that reported success. Such a trial counts as neither a success nor a failure.",
                counted(*trials, "trial")
            ),
            Self::NoEffect { parameters, measurement } => write!(
                f,
                "Large changes of {} made no difference to {}. Check that the values reach the robot.",
                parameters.join(", "),
                measurement.as_deref().unwrap_or("anything that was measured")
            ),
            Self::Moved { measurement, since, by } => {
                let by = amount(&Interval { estimate: *by, low: 0.0, high: by.abs() }, "");
                write!(
                    f,
                    "Since trial {since}, {measurement} has moved by about {by}, which the settings do not explain."
                )
            }
            Self::UnusedPrior { cause } => f.write_str(cause),
            Self::ExcludedStart { parameters } => write!(
                f,
                "The study's limits exclude the start ({}), so it is only a reference and is not run.",
                crate::describe(parameters)
            ),
        }
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} succeeded, {}", self.successes, self.trials, rate(&self.success))?;
        f.write_str(&describe_incidents(self.crashes, self.limit_violations))?;
        if self.unmeasured > 0 {
            write!(f, ", and {} did not measure every limit", self.unmeasured)?;
        }
        self.measurements
            .iter()
            .try_for_each(|(name, mean)| write!(f, ", with a mean {name} of {}", quantity(mean, "")))
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verification {}", self.attempt)?;
        match (self.finished, self.abandoned) {
            (true, _) => write!(f, ", measured")?,
            (false, true) => write!(f, ", given up short of its {}", counted(self.planned, "trial"))?,
            (false, false) => write!(f, ", still short of its {}", counted(self.planned, "trial"))?,
        }
        match self.recommended.trials {
            0 => return write!(f, ", has no result."),
            _ => write!(f, ": {}.", self.recommended)?,
        }
        self.against
            .iter()
            .filter(|start| start.trials > 0)
            .try_for_each(|start| write!(f, " The start: {start}."))?;
        if let Some(p_value) = self.p_value {
            let finding = if p_value <= 0.05 {
                "The gain in success is real"
            } else {
                "That does not show a gain in success"
            };
            write!(f, " {finding} (p = {:.3}).", (1000.0 * p_value - 1e-9).ceil().max(1.0) / 1000.0)?;
        }
        match &self.failed_situation {
            Some(name) => write!(f, " It failed, since no trial in \"{name}\" succeeded."),
            None if self.failed => write!(f, " That is short of the target."),
            None => Ok(()),
        }
    }
}
