//! The printer: statements as text. It names each local where it declares it.

mod expression;
mod naming;
mod number;
mod placement;

use expression::Writer;
use placement::Placement;
use relume_ir::Location;

use crate::names::Names;
use crate::profile::Header;
use crate::syntax::{Body, Case, Expr, Local, Loop, Name, Routine, Stmt};

const INDENT: &str = "    ";

/// Deeper statements are indented no further, so that the text stays proportional to the input.
const MAX_INDENT: usize = 24;

/// The text of an expression that mentions no local.
pub fn constant(expr: &Expr) -> String {
    let mut text = String::new();
    Writer { text: &mut text, locals: &[] }.wrapped(expr, 0);
    text
}

/// A declaration with its initializer, which mentions no local.
pub fn definition(mut declaration: String, value: &Expr) -> String {
    declaration.push_str(" = ");
    Writer { text: &mut declaration, locals: &[] }.wrapped(value, 0);
    declaration + ";"
}

/// Appends the definition of a function, and adds the extensions that its statements need. Gives the origins of its
/// expressions, each with its position in the text.
pub fn routine(routine: &Routine, names: &mut Names, header: &mut Header, text: &mut String) -> Vec<(usize, Location)> {
    names.restart_numbers();
    let mut printer = Printer {
        routine,
        placement: Placement::of(routine),
        suggestions: naming::Suggestions::of(routine),
        locals: vec![Name::default(); routine.locals.len()],
        visible: Vec::new(),
        tasks: Vec::new(),
        comment: None,
        origins: Vec::new(),
        depth: 0,
        names,
        header,
        text,
    };
    printer.signature();
    while let Some(task) = printer.tasks.pop() {
        printer.perform(task);
    }
    printer.origins
}

/// What is left to print. Nesting is as deep as the input's, so these replace recursion.
#[derive(Clone, Copy)]
enum Task<'a> {
    /// The statements of a body from an index on.
    Statements(Body, usize),
    /// Ends the scope of all locals but so many.
    Release(usize),
    Else(Body),
    Cases(&'a [Case]),
    Dedent,
    Close(&'static str),
    CloseWithTest(&'a Expr),
}

struct Printer<'a> {
    routine: &'a Routine,
    placement: Placement,
    names: &'a mut Names,
    header: &'a mut Header,
    suggestions: naming::Suggestions<'a>,
    locals: Vec<Name>,
    visible: Vec<Local>,
    tasks: Vec<Task<'a>>,
    comment: Option<&'a str>,
    origins: Vec<(usize, Location)>,
    depth: usize,
    text: &'a mut String,
}

impl<'a> Printer<'a> {
    fn signature(&mut self) {
        self.text.extend(["\n", &self.routine.result, " ", &self.routine.name, "("]);
        self.tasks.push(Task::Release(0));
        for (index, parameter) in self.routine.parameters.iter().enumerate() {
            self.text.extend([if index == 0 { "" } else { ", " }, parameter.qualifier]);
            self.declare(parameter.local, naming::Role::Parameter);
        }
        self.text.extend([")", &self.routine.attributes]);
        self.open(" {", Body::ROOT, Task::Close("}"));
    }

    fn perform(&mut self, task: Task<'a>) {
        match task {
            Task::Statements(body, index) => self.statement(body, index),
            Task::Release(count) => {
                for local in self.visible.drain(count..) {
                    self.names.release(&self.locals[local.0]);
                }
            }
            Task::Else(body) => self.otherwise(body),
            Task::Cases(cases) => self.cases(cases),
            Task::Dedent => self.depth -= 1,
            Task::Close(text) => self.line(text),
            Task::CloseWithTest(test) => {
                self.begin("} while (");
                self.expression(test);
                self.end(");");
            }
        }
    }

    fn begin(&mut self, text: &str) {
        self.text.extend(std::iter::repeat_n(INDENT, self.depth.min(MAX_INDENT)));
        self.text.push_str(text);
    }

    /// Writes the keyword of a statement, after its attribute if it has one.
    fn keyword(&mut self, keyword: &str, body: Option<Body>) {
        if let Some(attribute) = body.and_then(|body| self.routine.hints.get(&body)) {
            self.header.require("GL_EXT_control_flow_attributes");
            self.text.push_str(attribute);
        }
        self.text.push_str(keyword);
    }

    fn end(&mut self, text: &str) {
        self.text.push_str(text);
        if let Some(comment) = self.comment.take() {
            self.text.extend(["  // ", comment]);
        }
        self.text.push('\n');
    }

    fn line(&mut self, text: &str) {
        self.begin("");
        self.end(text);
    }

    /// Ends the line, and goes on with an indented body and then with a task.
    fn open(&mut self, text: &str, body: Body, then: Task<'a>) {
        self.end(text);
        self.depth += 1;
        self.tasks.extend([then, Task::Dedent, Task::Release(self.visible.len()), Task::Statements(body, 0)]);
    }

    fn writer(&mut self) -> Writer<'_> {
        Writer { text: self.text, locals: &self.locals }
    }

    fn note_origins(&mut self, expr: &Expr) {
        expr.visit(&mut |part| {
            if part.origin != Location::NONE {
                self.origins.push((self.text.len(), part.origin));
            }
        });
    }

    fn expression(&mut self, expr: &Expr) {
        self.note_origins(expr);
        let depth = self.depth.min(MAX_INDENT);
        self.writer().wrapped(expr, depth);
    }

    fn declare(&mut self, local: Local, role: naming::Role) {
        let data = &self.routine[local];
        let name = self.suggestions.claim(self.names, local, role);
        let precise = if data.is_precise { "precise " } else { "" };
        let precision = if data.is_relaxed { "mediump " } else { "" };
        self.text.extend([precise, precision, &data.ty.base, " ", &name, &data.ty.dimensions]);
        self.locals[local.0] = name;
        self.visible.push(local);
    }

    fn statement(&mut self, body: Body, index: usize) {
        let Some(statement) = self.routine[body].get(index) else { return };
        self.tasks.push(Task::Statements(body, index + 1));
        // A local that this statement assigns is declared with it, and the others before it.
        let mut initialized = None;
        while let Some(local) = self.placement.next_declared_at(body, index) {
            match statement.definition() {
                Some((assigned, value)) if assigned == local && !value.mentions(local) => {
                    initialized = Some((local, value))
                }
                _ => {
                    self.begin("");
                    self.declare(local, naming::Role::Variable);
                    self.text.push_str(";\n");
                }
            }
        }
        let Some((local, value)) = initialized else { return self.plain_statement(statement) };
        self.begin("");
        self.declare(local, naming::Role::Value(value));
        self.text.push_str(" = ");
        self.expression(value);
        self.end(";");
    }

    fn plain_statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assign(target, value) => {
                self.begin("");
                self.note_origins(target);
                self.note_origins(value);
                let depth = self.depth.min(MAX_INDENT);
                self.writer().assignment(target, value, depth);
                self.end(";");
            }
            Stmt::Eval(value) | Stmt::Exit(value) | Stmt::Return(value) => {
                self.begin(if matches!(statement, Stmt::Return(_)) { "return " } else { "" });
                self.expression(value);
                self.end(";");
            }
            Stmt::If(condition, arms) => self.conditional("", condition, *arms),
            Stmt::Switch { selector, cases, .. } => {
                self.begin("");
                self.keyword("switch (", cases.first().map(|case| case.body));
                self.expression(selector);
                self.end(") {");
                self.tasks.extend([Task::Close("}"), Task::Cases(cases)]);
            }
            Stmt::Loop(repeat) => self.repeat(repeat),
            Stmt::Scope { body, .. } => {
                self.begin("");
                self.open("do {", *body, Task::Close("} while (false);"));
            }
            Stmt::Goto(_) => self.line("return;"),
            Stmt::Break => self.line("break;"),
            Stmt::Continue => self.line("continue;"),
            Stmt::Comment(text) => self.comment = Some(text),
        }
    }

    fn conditional(&mut self, opening: &str, condition: &Expr, [yes, no]: [Body; 2]) {
        self.begin(opening);
        self.keyword("if (", Some(yes));
        self.expression(condition);
        self.open(") {", yes, Task::Else(no));
    }

    fn otherwise(&mut self, body: Body) {
        match &self.routine[body][..] {
            [] => self.line("}"),
            [Stmt::If(condition, arms)] if !self.placement.declares_in(body) => {
                self.conditional("} else ", condition, *arms);
            }
            _ => {
                self.begin("");
                self.open("} else {", body, Task::Close("}"));
            }
        }
    }

    fn cases(&mut self, cases: &'a [Case]) {
        let Some((case, rest)) = cases.split_first() else { return };
        let values = if case.is_default { &[] } else { &case.values[..] };
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.end(":");
            }
            self.begin("case ");
            self.expression(value);
        }
        if case.is_default {
            self.begin("default");
        }
        if rest.is_empty() && self.routine[case.body].is_empty() {
            // The last label must be followed by a statement.
            self.end(": break;");
        } else if self.placement.declares_in(case.body) {
            self.tasks.push(Task::Cases(rest));
            self.open(": {", case.body, Task::Close("}"));
        } else {
            self.open(":", case.body, Task::Cases(rest));
        }
    }

    fn repeat(&mut self, repeat: &'a Loop) {
        self.begin("");
        if let Some(test) = &repeat.test
            && repeat.tests_last
        {
            self.keyword("do", Some(repeat.body));
            return self.open(" {", repeat.body, Task::CloseWithTest(test));
        }
        if repeat.steps.is_empty() {
            self.keyword("while (", Some(repeat.body));
            self.expression(repeat.test.as_ref().unwrap_or(&Expr::bool(true)));
        } else {
            self.tasks.push(Task::Release(self.visible.len()));
            self.clauses(repeat);
        }
        self.open(") {", repeat.body, Task::Close("}"));
    }

    fn clauses(&mut self, repeat: &Loop) {
        self.keyword("for (", Some(repeat.body));
        if let Some((counter, value)) = &repeat.start {
            if self.placement.is_declared_by_loop(*counter) {
                self.declare(*counter, naming::Role::Counter);
            } else {
                self.text.push_str(&self.locals[counter.0]);
            }
            self.text.push_str(" = ");
            self.expression(value);
        }
        self.text.push(';');
        if let Some(test) = &repeat.test {
            self.text.push(' ');
            self.expression(test);
        }
        for (index, step) in repeat.steps.iter().enumerate() {
            self.text.push_str(if index == 0 { "; " } else { ", " });
            if let Stmt::Assign(target, value) = step {
                self.writer().assignment(target, value, 0);
            }
        }
    }
}
