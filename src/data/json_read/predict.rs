//! Scans objects by expecting the keys that have come before.

use fearless_simd::{Level, Simd, dispatch};

use super::classes::Classes;
use super::joint::{HEAD, Joint, Joints, Scope};
use super::lanes::{part, window};
use super::scan::{Scan, Scanner, WINDOW, short_scalar};
use super::{Extent, Row, deeper};
use crate::data::Keys;

/// Where the scanned objects go.
pub(super) struct Table<'a> {
    pub rows: &'a mut Vec<Row>,
    /// `width` empty cells for each row that there may be.
    pub cells: &'a mut [Extent],
    pub width: usize,
}

/// Finds the values of some keys in objects.
pub(super) struct Predictor {
    pub joints: Joints,
    /// What is expected between two records, with the brace of the second.
    gap: Joint,
    classes: Box<Classes>,
    level: Level,
}

/// How far a scan has come.
struct Walk {
    at: usize,
    /// The last joint.
    joint: usize,
    /// The sum of the joints' tallies.
    tally: u64,
    /// Where the object started, and the line breaks before that.
    start: usize,
    start_lines: u32,
}

/// Where a walk has stopped.
enum Pause {
    BeforeJoint,
    AfterJoint,
    /// After an object, which has its row.
    AfterRow,
}

impl Predictor {
    /// `gap` may stand between two records. If it is `None`, they are scanned one at a time.
    pub(super) fn new(keys: Keys, gap: Option<&[u8]>) -> Self {
        let gap = gap.map(|gap| [gap, b"{"].concat()).unwrap_or_default();
        let gap = Joint::new(&gap, Scope::default(), Joint::END);
        Self { joints: Joints::new(keys), gap, classes: Box::default(), level: Level::new() }
    }

    /// Must be called before objects in another text are scanned, or earlier ones in this.
    pub(super) fn leave_text(&mut self) {
        self.classes.end = 0;
    }

    /// Adds the object at `at` to the table, and as many that follow it as there is room for. Gives the last one's end.
    pub(super) fn records(&mut self, scanner: &mut Scanner, at: usize, table: &mut Table) -> Scan {
        self.objects(scanner, at, Joints::START, table)
    }

    /// Passes over the object at `at`, which comes after the joint `parent`.
    fn nested(&mut self, scanner: &mut Scanner, at: usize, parent: usize) -> Scan {
        let start = self.joints.inner_start(parent);
        self.objects(
            scanner,
            at,
            start,
            &mut Table { rows: &mut Vec::new(), cells: &mut [Extent::default()], width: 0 },
        )
    }

    fn objects(&mut self, scanner: &mut Scanner, at: usize, start: usize, table: &mut Table) -> Scan {
        let mut walk =
            Walk { at, joint: start, tally: Joint::tally(scanner.lines, 0), start: at, start_lines: scanner.lines };
        scanner.descend(at)?;
        loop {
            self.classes.cover(self.level, scanner.bytes, walk.at);
            let pause = dispatch!(self.level, simd => self.follow_known(simd, &mut walk, scanner.bytes, table));
            scanner.lines = Joint::lines(walk.tally);
            match pause {
                Pause::BeforeJoint if self.classes.is_spent(scanner.bytes, walk.at) => continue,
                Pause::BeforeJoint => {
                    let opening = Joint::members(walk.tally) == 0;
                    let scope = Scope { opening, nested: start != Joints::START };
                    (walk.joint, walk.at) = self.joints.scan(walk.joint, scope, scanner, walk.at)?;
                    let members =
                        Joint::members(walk.tally) + u32::from(self.joints.all[walk.joint].slot != Joint::END);
                    walk.tally = Joint::tally(scanner.lines, members);
                }
                Pause::AfterJoint => {}
                Pause::AfterRow => break,
            }
            let slot = self.joints.all[walk.joint].slot;
            if slot == Joint::END {
                table.add(&walk);
                break;
            }
            let value = scanner.space(walk.at);
            walk.at = match scanner.byte(value) {
                b'{' => deeper(scanner.level, || self.nested(scanner, value, walk.joint))?,
                _ => scanner.other_value(value)?,
            };
            table.cells[table.rows.len() * table.width + slot as usize] = Extent::new(value, walk.at);
            walk.tally = Joint::tally(scanner.lines, Joint::members(walk.tally));
        }
        scanner.ascend();
        Ok(walk.at)
    }

    /// Passes known joints, short values and the gaps between records. Nearly all of a text goes through this loop,
    /// which calls nothing, so that what it needs stays in registers.
    #[inline(always)]
    fn follow_known(&self, simd: impl Simd, walk: &mut Walk, bytes: &[u8], table: &mut Table) -> Pause {
        let (classes, covered) = (&*self.classes, &bytes[..self.classes.end]);
        loop {
            let cells = &mut table.cells[table.rows.len() * table.width..];
            let Walk { mut at, joint: mut last, mut tally, .. } = *walk;
            let mut joint = &self.joints.all[last];
            let pause = loop {
                let Some(window) = window::<{ HEAD + WINDOW }>(covered, at) else { break Pause::BeforeJoint };
                let Some(next) = self.joints.known(simd, joint, part(window, 0)) else { break Pause::BeforeJoint };
                (last, joint) = next;
                let len = usize::from(joint.len) % HEAD;
                (at, tally) = (at + len, tally + joint.tally);
                let Some(cell) = cells.get_mut(joint.slot as usize) else { break Pause::AfterRow };
                let Some(len) = short_scalar(part(window, len), || classes.non_digits(at), || classes.stops_after(at))
                else {
                    break Pause::AfterJoint;
                };
                *cell = Extent::new(at, at + len);
                at += len;
            };
            (walk.at, walk.joint, walk.tally) = (at, last, tally);
            let Pause::AfterRow = pause else { return pause };
            table.add(walk);
            let has_room = table.width > 0 && (table.rows.len() + 1) * table.width <= table.cells.len();
            if !has_room || !window(bytes, at).is_some_and(|window| self.gap.starts(simd, window)) {
                return Pause::AfterRow;
            }
            let (start, lines) = (at + usize::from(self.gap.len) - 1, Joint::lines(tally + self.gap.tally));
            *walk = Walk { at: start, joint: Joints::START, tally: Joint::tally(lines, 0), start, start_lines: lines };
        }
    }
}

impl Table<'_> {
    /// A table with no width only lends its one cell to an object that is passed over.
    #[inline(always)]
    fn add(&mut self, walk: &Walk) {
        if self.width > 0 {
            let (extent, members) = (Extent::new(walk.start, walk.at), Joint::members(walk.tally));
            self.rows.push(Row { extent, line: walk.start_lines, members });
        }
    }
}
