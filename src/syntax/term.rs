//! The operands of expressions: literals, names, calls, collections and `for`.

use super::Parsed;
use super::cursor::{Parser, is_identifier};
use crate::addr::Name;
use crate::diag::Diagnostic;
use crate::syntax::{Call, Expr, ExprKind, For, LocalProvider, TypeExpr};
use crate::value::{Number, Type, Value};

const INVALID_FOR: &str = "Invalid \"for\" expression";

impl Parser<'_> {
    pub fn term(&mut self) -> Parsed<Expr> {
        let start = self.start();
        let bracketed: fn(&mut Self, usize) -> Parsed<ExprKind> = match self.byte(0) {
            Some(b'(') => Self::parenthesized,
            Some(b'[') => Self::tuple,
            Some(b'{') => Self::object,
            Some(b'0'..=b'9') => return self.number(),
            Some(b'"') => return self.quoted_template(),
            Some(b'<') if self.sees("<<") => return self.heredoc(),
            _ => return self.named(),
        };
        self.advance(1);
        let kind = self.nested(true, |parser| bracketed(parser, start))?;
        Ok(self.finished(start, kind))
    }

    pub fn number(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let is_digit = |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_digit());
        let mut ahead = 0;
        let mut length = 0;
        loop {
            ahead += match self.byte(ahead) {
                Some(b'0'..=b'9' | b'.') => 1,
                Some(b'e' | b'E') => {
                    let sign = usize::from(matches!(self.byte(ahead + 1), Some(b'+' | b'-')));
                    if !is_digit(self.byte(ahead + 1 + sign)) {
                        break;
                    }
                    sign + 2
                }
                _ => break,
            };
            // Dots at the end belong to what follows, as in `1...`.
            if is_digit(self.byte(ahead - 1)) {
                length = ahead;
            }
        }
        self.advance(length);
        self.number_from(start)
    }

    /// The number written between `start` and the current position.
    pub fn number_from(&self, start: usize) -> Parsed<Expr> {
        match self.text[start..self.at].parse::<Number>() {
            Ok(number) => Ok(self.finished(start, ExprKind::Literal(number.into()))),
            Err(_) => Err(self.error(
                start..self.at,
                "Invalid number",
                "It is malformed or out of range.",
            )),
        }
    }

    fn named(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let Some(word) = self.word() else { return Err(self.missing_expression()) };
        let kind = match word {
            _ if self.sees("(") || self.sees("::") => self.call(start, word)?,
            "true" | "false" => ExprKind::Literal((word == "true").into()),
            "null" => ExprKind::Literal(Value::null(Type::Dynamic)),
            _ => ExprKind::Named { root: self.intern(word), steps: Box::default() },
        };
        Ok(self.finished(start, kind))
    }

    fn missing_expression(&mut self) -> Diagnostic {
        match self.peek() {
            None => self.error(self.taken..self.taken, "Missing expression", "The text ends too early."),
            Some(b'\n') => self.error_here(
                "Missing expression",
                "The line ends too early. An expression continues on the next line only inside brackets.",
            ),
            Some(_) => {
                self.unexpected("Invalid expression", "A value, a name or a bracket is expected here.")
            }
        }
    }

    fn call(&mut self, start: usize, first_word: &str) -> Parsed<ExprKind> {
        let mut call = self.callee(start, first_word)?;
        let opened = self.start();
        if !self.eat("(") {
            return Err(
                self.unexpected("Invalid function call", "A \"(\" must follow a function's name.")
            );
        }
        call.arguments = self.nested(true, |parser| {
            let arguments = parser.items(")")?;
            call.expand_last = !arguments.is_empty() && !parser.after_comma() && parser.eat("...");
            let detail = "Commas separate arguments, and \"...\" may follow only the last.";
            parser
                .close(opened, ")", "Missing comma or closing parenthesis", detail)
                .map(|()| arguments)
        })?;
        if call.provider.is_none()
            && !call.expand_last
            && &*call.name == "convert"
            && let [value, ty] = &*call.arguments
            && let Ok(ty) = TypeExpr::read(ty)
        {
            return Ok(ExprKind::Convert(value.clone().into(), ty.into()));
        }
        Ok(ExprKind::Call(call))
    }

    fn after_comma(&self) -> bool {
        self.text[..self.taken].ends_with(',')
    }

    /// A call of the function whose name starts here, as yet without arguments.
    fn callee(&mut self, start: usize, first_word: &str) -> Parsed<Box<Call>> {
        let mut path = vec![first_word];
        while self.eat("::") {
            let word = self.word();
            path.push(
                word.ok_or_else(|| {
                    self.unexpected("Invalid function name", "A name must follow.")
                })?,
            );
        }
        let (provider, name) = match path[..] {
            [name] | ["core", name] => (None, self.intern(name)),
            ["provider", provider, name] => (Some((provider, None)), self.intern(name)),
            ["provider", provider, alias, name] => {
                (Some((provider, Some(alias))), self.intern(name))
            }
            ["provider", ..] => {
                let detail = "Write provider::NAME::FUNCTION or provider::NAME::ALIAS::FUNCTION.";
                return Err(self.error(
                    start..self.taken,
                    "Invalid provider function name",
                    detail,
                ));
            }
            // No such function exists, but that is an error only if the call is evaluated.
            _ => (None, path.join("::").into()),
        };
        let provider = provider.map(|(name, alias)| LocalProvider {
            name: self.intern(name),
            alias: alias.map(|alias| self.intern(alias)),
        });
        Ok(Box::new(Call { name, provider, arguments: Box::default(), expand_last: false }))
    }

    /// Expressions with commas between them, up to but without the closer.
    fn items(&mut self, closer: &str) -> Parsed<Box<[Expr]>> {
        let mut items = Vec::new();
        while self.peek().is_some() && !self.sees(closer) {
            items.push(self.expression()?);
            if !self.eat(",") {
                break;
            }
        }
        Ok(items.into())
    }

    fn parenthesized(&mut self, opened: usize) -> Parsed<ExprKind> {
        let inner = Box::new(self.expression()?);
        self.close(opened, ")", "Unbalanced parentheses", "A \")\" is expected here.")?;
        Ok(ExprKind::Wrapped(inner))
    }

    fn tuple(&mut self, opened: usize) -> Parsed<ExprKind> {
        if self.eat_keyword("for") {
            return self.for_expression(opened, "]");
        }
        let items = self.items("]")?;
        self.close(
            opened,
            "]",
            "Missing comma or closing bracket",
            "Commas separate the items of a list.",
        )?;
        Ok(ExprKind::Tuple(items))
    }

    fn object(&mut self, opened: usize) -> Parsed<ExprKind> {
        if self.eat_keyword("for") {
            return self.for_expression(opened, "}");
        }
        self.skips_newlines = false;
        let mut entries = Vec::new();
        loop {
            while self.eat("\n") {}
            if self.peek().is_none() || self.sees("}") {
                break;
            }
            entries.push((self.object_key()?, self.expression()?));
            if !self.eat(",") && !self.eat("\n") {
                break;
            }
        }
        let detail = "Commas or line breaks separate the attributes of an object.";
        self.close(opened, "}", "Missing comma or closing brace", detail)?;
        Ok(ExprKind::Object(entries.into()))
    }

    /// A key, and the `=` or `:` after it.
    fn object_key(&mut self) -> Parsed<Expr> {
        let start = self.start();
        let mut key = self.expression()?;
        let written = &self.text[start..self.taken];
        if is_identifier(written) {
            key.kind = ExprKind::Literal(self.intern(written).into());
        }
        if !self.eat_equals() && !self.eat(":") {
            let detail =
                "An \"=\" and the value must follow the key. A key with spaces needs quotes.";
            return Err(self.unexpected("Missing attribute value", detail));
        }
        Ok(key)
    }

    /// The `key, value in` after the word `for`.
    pub fn for_names(&mut self) -> Parsed<(Option<Name>, Name)> {
        let name = |parser: &mut Self| {
            parser.name().ok_or_else(|| {
                parser.unexpected(INVALID_FOR, "A name for each element is expected.")
            })
        };
        let first = name(self)?;
        let names = if self.eat(",") { (Some(first), name(self)?) } else { (None, first) };
        if self.eat_keyword("in") {
            Ok(names)
        } else {
            Err(self.unexpected(INVALID_FOR, "The word \"in\" must follow the names."))
        }
    }

    fn for_expression(&mut self, opened: usize, closer: &str) -> Parsed<ExprKind> {
        let (key_name, value_name) = self.for_names()?;
        let collection = self.expression()?;
        if !self.eat(":") {
            return Err(self.unexpected(INVALID_FOR, "A \":\" must follow the collection."));
        }
        let key = if closer == "}" { Some(self.expression()?) } else { None };
        if key.is_some() && !self.eat("=>") {
            return Err(
                self.unexpected(INVALID_FOR, "In braces, the result is written KEY => VALUE.")
            );
        }
        let value = self.expression()?;
        if key.is_none() && (self.sees("=>") || self.sees("...")) {
            return Err(
                self.unexpected(INVALID_FOR, "Keys and grouping need braces instead of brackets.")
            );
        }
        let group = self.eat("...");
        let condition = if self.eat_keyword("if") { Some(self.expression()?) } else { None };
        self.close(opened, closer, INVALID_FOR, "Only an \"if\" clause may follow the result.")?;
        Ok(ExprKind::For(Box::new(For {
            key_name,
            value_name,
            collection,
            key,
            value,
            group,
            condition,
        })))
    }
}
