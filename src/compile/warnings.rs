//! Legal scripts that rarely mean what they seem to.

use super::{Compiler, Layer, Place};
use crate::syntax::{Expr, ExprKind, Operator};
use crate::{Error, Span};

impl Compiler<'_> {
    pub(super) fn warn_about(&mut self, expr: &Expr, place: &Place) {
        if place.frame.is_some_and(|frame| frame.layer == Layer::BuiltIn) {
            return;
        }
        match &expr.kind {
            ExprKind::Object(members) => members.iter().for_each(|(_, member)| self.position_as_value(member, place)),
            ExprKind::Operation(left, rest) if is_comparison(expr) => {
                self.hours_since_1970(left, &rest[0].1, place);
                self.hours_since_1970(&rest[0].1, left, place);
            }
            ExprKind::Pipe(stages) => stages.windows(2).for_each(|pair| self.count_of_test(&pair[0], &pair[1], place)),
            _ => {
                if let Some([_, pipe, ..]) = self.built_in_call(expr, &["window"], place) {
                    self.steps_across_edges(pipe, place);
                }
            }
        }
    }

    fn position_as_value(&mut self, member: &Expr, place: &Place) {
        let ExprKind::Pipe(stages) = &member.kind else { return };
        for (name, instead) in
            [("first", "for the first value, use `initial`"), ("last", "the last value is `$`: leave `last` out")]
        {
            if let Some(stage) = stages.last().filter(|stage| self.built_in_call(stage, &[name], place).is_some()) {
                self.warn(
                    &stage.span,
                    format!("`{name}` tells whether a datapoint is the {name}: it gives true or false"),
                    instead,
                );
            }
        }
    }

    fn hours_since_1970(&mut self, hour: &Expr, other: &Expr, place: &Place) {
        let small =
            matches!(&other.kind, ExprKind::Literal(value) if value.as_number().is_some_and(|n| n.to_f64() <= 24.0));
        if small && self.built_in_call(hour, &["hour"], place).is_some() {
            self.warn(
                &hour.span,
                "`hour` counts the hours since 1970".into(),
                "for the hour of the day, use `dayhour`",
            );
        }
    }

    fn count_of_test(&mut self, test: &Expr, count: &Expr, place: &Place) {
        if is_comparison(test) && self.built_in_call(count, &["count"], place).is_some() {
            let message = "`count` counts every datapoint, whether the test holds or not".into();
            self.warn(&count.span, message, "to count where it holds, use `sum`");
        }
    }

    fn steps_across_edges(&mut self, expr: &Expr, place: &Place) {
        let instead = [
            ("increase", "use `delta | window(…, sum)`"),
            (
                "integral",
                "take the steps first: `integral | diff | window(…, sum)`, as `delta | window(…, sum)` does for counters",
            ),
        ];
        for (name, instead) in instead {
            if self.built_in_call(expr, &[name], place).is_some() {
                self.warn(
                    &expr.span,
                    format!("`{name}` inside `window` leaves out the step across each edge"),
                    instead,
                );
            }
        }
        crate::engine::deeper(|| expr.children().for_each(|child| self.steps_across_edges(child, place)));
    }

    fn warn(&mut self, span: &Span, message: String, instead: &str) {
        const SHOWN: usize = 20;
        let warnings = &mut self.notes.warnings;
        if warnings.len() < SHOWN && warnings.iter().all(|warning| warning.span() != Some(span)) {
            warnings.push(Error::script(message).with_span(span).with_hint(instead));
        }
    }
}

fn is_comparison(expr: &Expr) -> bool {
    use Operator::*;
    let ExprKind::Operation(_, rest) = &expr.kind else { return false };
    matches!(rest[..], [(Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, _)])
}
