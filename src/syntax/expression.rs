//! Operators, and the steps that follow a term.

use super::Parsed;
use super::cursor::Parser;
use crate::syntax::{BinaryOp, Expr, ExprKind, Step, UnaryOp};

/// How tightly an operator binds; higher is tighter.
type Precedence = u8;

impl Parser<'_> {
    pub fn lone_expression(mut self) -> Parsed<Expr> {
        self.skips_newlines = true;
        let expr = self.expression()?;
        match self.peek() {
            None => Ok(expr),
            Some(_) => {
                Err(self
                    .unexpected("Extra text after expression", "Only one expression is expected."))
            }
        }
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        let start = self.start();
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut expr = self.binary(0)?;
        if self.eat("?") {
            expr = self.conditional(start, expr)?;
        }
        self.deepest = self.deepest.max(outer);
        Ok(expr)
    }

    pub fn finished(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    fn conditional(&mut self, start: usize, condition: Expr) -> Parsed<Expr> {
        self.reach(self.deepest + 1)?;
        self.nested(self.skips_newlines, |parser| {
            let mut parts = vec![condition];
            loop {
                parts.push(parser.expression()?);
                if parser.sees("::") || !parser.eat(":") {
                    return Err(parser.unexpected(
                        "Incomplete conditional",
                        "A \":\" and the result for a false condition must follow. \
                         To continue on another line, put the conditional in parentheses.",
                    ));
                }
                parts.push(parser.binary(0)?);
                if !parser.eat("?") {
                    return Ok(parser.finished(start, ExprKind::Conditional(parts.into())));
                }
            }
        })
    }

    /// An operand and all the operators after it that bind at least as tightly as `loosest`.
    fn binary(&mut self, loosest: Precedence) -> Parsed<Expr> {
        let start = self.start();
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut expr = self.unary()?;
        while let Some((_, precedence, _)) = self.operator().filter(|found| found.1 >= loosest) {
            expr = self.chain(start, expr, precedence)?;
        }
        self.deepest = self.deepest.max(outer);
        Ok(expr)
    }

    fn chain(&mut self, start: usize, first: Expr, precedence: Precedence) -> Parsed<Expr> {
        // What was parsed so far moves one level down, under the new node.
        self.reach(self.deepest + 1)?;
        let mut rest = Vec::new();
        while let Some((op, _, length)) = self.operator().filter(|found| found.1 == precedence) {
            self.advance(length);
            rest.push((
                op,
                self.nested(self.skips_newlines, |parser| parser.binary(precedence + 1))?,
            ));
        }
        Ok(self.finished(start, ExprKind::Binary { first: Box::new(first), rest: rest.into() }))
    }

    /// The operator that comes next, with its length in bytes.
    fn operator(&mut self) -> Option<(BinaryOp, Precedence, usize)> {
        Some(match (self.peek()?, self.byte(1)) {
            (b'|', Some(b'|')) => (BinaryOp::Or, 0, 2),
            (b'&', Some(b'&')) => (BinaryOp::And, 1, 2),
            (b'=', Some(b'=')) => (BinaryOp::Equal, 2, 2),
            (b'!', Some(b'=')) => (BinaryOp::NotEqual, 2, 2),
            (b'<', Some(b'=')) => (BinaryOp::LessOrEqual, 3, 2),
            (b'>', Some(b'=')) => (BinaryOp::GreaterOrEqual, 3, 2),
            (b'<', _) => (BinaryOp::Less, 3, 1),
            (b'>', _) => (BinaryOp::Greater, 3, 1),
            (b'+', _) => (BinaryOp::Add, 4, 1),
            (b'-', _) => (BinaryOp::Subtract, 4, 1),
            (b'*', _) => (BinaryOp::Multiply, 5, 1),
            (b'/', next) if next != Some(b'*') => (BinaryOp::Divide, 5, 1),
            (b'%', _) => (BinaryOp::Remainder, 5, 1),
            _ => return None,
        })
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.start();
        let op = match self.byte(0) {
            Some(b'-') => UnaryOp::Negate,
            Some(b'!') => UnaryOp::Not,
            _ => return self.term().and_then(|term| self.traversal(start, term)),
        };
        self.advance(1);
        let operand = self.nested(self.skips_newlines, Self::unary)?;
        Ok(self.finished(start, ExprKind::Unary(op, Box::new(operand))))
    }

    fn traversal(&mut self, start: usize, term: Expr) -> Parsed<Expr> {
        if !self.sees_dot() && !self.sees("[") {
            return Ok(term);
        }
        let kind = match term.kind {
            ExprKind::Named { root, .. } => ExprKind::Named { root, steps: self.steps()? },
            _ => {
                self.reach(self.deepest + 1)?;
                ExprKind::Traversal { base: Box::new(term), steps: self.steps()? }
            }
        };
        Ok(self.finished(start, kind))
    }

    fn sees_dot(&mut self) -> bool {
        self.peek() == Some(b'.') && !self.sees("...")
    }

    fn steps(&mut self) -> Parsed<Box<[Step]>> {
        let mut steps = Vec::new();
        loop {
            steps.push(if self.sees_dot() {
                self.advance(1);
                if self.eat("*") { self.attribute_splat()? } else { self.dotted_step()? }
            } else if self.sees("[") {
                self.bracketed_step()?
            } else {
                return Ok(steps.into());
            });
        }
    }

    fn dotted_step(&mut self) -> Parsed<Step> {
        if let Some(name) = self.name() {
            return Ok(Step::Attribute(name));
        }
        if !self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Err(self.unexpected("Invalid attribute name", "A name must follow the dot."));
        }
        let start = self.at;
        let index = self.number()?;
        if self.text[start..self.at].contains('.') {
            let detail = "Two indexes in a row must be written in brackets, as in list[0][1].";
            return Err(self.error(start..self.at, "Invalid index", detail));
        }
        Ok(Step::Index(index))
    }

    /// `.*` applies only the dotted steps after it to each element.
    fn attribute_splat(&mut self) -> Parsed<Step> {
        let mut each = Vec::new();
        while self.sees_dot() {
            self.advance(1);
            if self.sees("*") {
                return Err(self
                    .error_here("Invalid nested splat", "Write both splats as [*] to nest them."));
            }
            each.push(self.dotted_step()?);
        }
        Ok(Step::Splat(each.into()))
    }

    /// `[*]` applies all the steps after it to each element.
    fn bracketed_step(&mut self) -> Parsed<Step> {
        let opened = self.at;
        self.advance(1);
        if self.eat("*") {
            self.close(opened, "]", "Invalid splat", "A splat is written [*].")?;
            return self.nested(self.skips_newlines, Self::steps).map(Step::Splat);
        }
        self.nested(true, |parser| {
            let key = parser.expression()?;
            parser.close(opened, "]", "Invalid index", "A \"]\" must follow the key.")?;
            Ok(Step::Index(key))
        })
    }
}
