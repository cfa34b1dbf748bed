//! Compiles a script into expressions, by precedence climbing.

use super::{Kind, Token, tokens};
use crate::program::{Comparison, Expr, ExprId, Operator};
use crate::{Slot, Value};

/// The deepest expression. It bounds the stack of both the parser and the evaluator.
const MAX_DEPTH: u32 = 200;
const PREFIX_RANK: u8 = 10;

/// Where the parser puts what it finds.
pub(crate) trait Tables {
    /// The slot of a blackboard key or an enum value.
    fn name(&mut self, name: &str) -> Slot;
    /// Whether this name is an enum value.
    fn is_enum(&self, name: &str) -> bool;
    /// A new slot for a literal.
    fn literal(&mut self, value: Value) -> Slot;
    /// A new expression.
    fn push(&mut self, expression: Expr) -> ExprId;
}

#[derive(Clone, Copy)]
enum Infix {
    Create,
    Assign(Option<Operator>),
    Choose,
    Compare(Comparison),
    Binary(Operator),
}

/// An operator and its rank; higher ranks bind tighter.
fn infix(symbol: &str) -> Option<(Infix, u8)> {
    Some(match symbol {
        ":=" => (Infix::Create, 1),
        "=" => (Infix::Assign(None), 1),
        "+=" => (Infix::Assign(Some(Operator::Add)), 1),
        "-=" => (Infix::Assign(Some(Operator::Subtract)), 1),
        "*=" => (Infix::Assign(Some(Operator::Multiply)), 1),
        "/=" => (Infix::Assign(Some(Operator::Divide)), 1),
        "?" => (Infix::Choose, 2),
        "||" => (Infix::Binary(Operator::Or), 3),
        "&&" => (Infix::Binary(Operator::And), 4),
        "==" => (Infix::Compare(Comparison::Equal), 5),
        "!=" => (Infix::Compare(Comparison::NotEqual), 5),
        "<" => (Infix::Compare(Comparison::Less), 5),
        ">" => (Infix::Compare(Comparison::Greater), 5),
        "<=" => (Infix::Compare(Comparison::AtMost), 5),
        ">=" => (Infix::Compare(Comparison::AtLeast), 5),
        "|" => (Infix::Binary(Operator::BitOr), 6),
        "^" => (Infix::Binary(Operator::BitXor), 6),
        "&" => (Infix::Binary(Operator::BitAnd), 7),
        "+" => (Infix::Binary(Operator::Add), 8),
        "-" => (Infix::Binary(Operator::Subtract), 8),
        ".." => (Infix::Binary(Operator::Join), 8),
        "*" => (Infix::Binary(Operator::Multiply), 9),
        "/" => (Infix::Binary(Operator::Divide), 9),
        _ => return None,
    })
}

/// A parsed expression.
#[derive(Clone, Copy)]
struct Part {
    id: ExprId,
    depth: u32,
    /// The entry, if the expression is just a key.
    key: Option<Slot>,
}

struct Parser<'a, T> {
    rest: &'a [Token<'a>],
    tables: &'a mut T,
    nesting: u32,
}

/// Compiles a script, or says what is wrong with it.
pub(crate) fn parse(script: &str, tables: &mut impl Tables) -> Result<ExprId, String> {
    let tokens = tokens(script);
    let mut parser = Parser { rest: &tokens, tables, nesting: 0 };
    let mut statements = Vec::new();
    while !parser.rest.is_empty() {
        statements.push(parser.expression(0)?.id);
        if !parser.rest.is_empty() {
            parser.expect(";")?;
        }
        while parser.accept(";") {}
    }
    let joined = statements.into_iter().rev().reduce(|rest, first| tables.push(Expr::Then(first, rest)));
    joined.ok_or_else(|| "the script is empty".into())
}

impl<T: Tables> Parser<'_, T> {
    fn accept(&mut self, symbol: &str) -> bool {
        let found = self.rest.first().is_some_and(|token| token.text == symbol);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<(), String> {
        if self.accept(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.rest.first() {
            None => format!("expected {wanted} at the end"),
            Some(Token { kind: Kind::Invalid, text, .. }) if text.contains('.') && !text.contains('\'') => {
                format!("cannot read `{text:.40}`; a real needs a digit on both sides of its point")
            }
            Some(token) => format!("expected {wanted}, found `{:.40}`", token.text),
        }
    }

    fn push(&mut self, expression: Expr, operands: &[Part]) -> Result<Part, String> {
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        check_depth(depth)?;
        Ok(Part { id: self.tables.push(expression), depth, key: None })
    }

    /// An expression whose operators all rank above `floor`.
    fn expression(&mut self, floor: u8) -> Result<Part, String> {
        self.nesting += 1;
        check_depth(self.nesting)?;
        let mut left = self.operand()?;
        let mut after_comparison = false;
        while let Some((operator, rank)) = self.rest.first().and_then(|token| infix(token.text))
            && rank > floor
        {
            self.rest = &self.rest[1..];
            let right = self.expression(if matches!(operator, Infix::Choose) { 0 } else { rank })?;
            let target = left.key.ok_or("only a blackboard key can be assigned to");
            let mut last = right;
            let expression = match operator {
                Infix::Create => Expr::Create(target?, right.id),
                Infix::Assign(operator) => Expr::Assign(target?, operator, right.id),
                Infix::Choose => {
                    self.expect(":")?;
                    last = self.expression(rank - 1)?;
                    Expr::Choose(left.id, right.id, last.id)
                }
                Infix::Compare(comparison) if after_comparison => Expr::Chain(left.id, comparison, right.id),
                Infix::Compare(comparison) => Expr::Compare(left.id, comparison, right.id),
                Infix::Binary(operator) => Expr::Binary(left.id, operator, right.id),
            };
            left = self.push(expression, &[left, right, last])?;
            after_comparison = matches!(operator, Infix::Compare(_));
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Part, String> {
        if self.accept("(") {
            let inner = self.expression(0)?;
            return self.expect(")").map(|()| inner);
        }
        // A minus sign belongs to its number, so that patching the constant can change the sign.
        let negative = self.accept("-");
        let literal = match self.rest.first().map(|token| (token.kind, token.text)) {
            Some((Kind::Integer(whole), _)) if negative => Value::Real(-(whole as f64)),
            Some((Kind::Real(real), _)) if negative => Value::Real(-real),
            _ if negative => return self.prefixed(Expr::Negate),
            _ if self.accept("~") => return self.prefixed(Expr::Complement),
            _ if self.accept("!") => return self.prefixed(Expr::Not),
            Some((Kind::Integer(whole), _)) => Value::Integer(whole),
            Some((Kind::Real(real), _)) => Value::Real(real),
            Some((Kind::Boolean(boolean), _)) => Value::Boolean(boolean),
            Some((Kind::Text, quoted)) => quoted[1..quoted.len() - 1].into(),
            Some((Kind::Name, name)) => {
                self.rest = &self.rest[1..];
                let slot = self.tables.name(name);
                let key = (!self.tables.is_enum(name)).then_some(slot);
                return Ok(Part { key, ..self.push(Expr::Read(slot), &[])? });
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.rest = &self.rest[1..];
        let slot = self.tables.literal(literal);
        self.push(Expr::Read(slot), &[])
    }

    fn prefixed(&mut self, operator: fn(ExprId) -> Expr) -> Result<Part, String> {
        let operand = self.expression(PREFIX_RANK)?;
        self.push(operator(operand.id), &[operand])
    }
}

fn check_depth(depth: u32) -> Result<(), String> {
    if depth > MAX_DEPTH {
        Err(format!("an expression is more than {MAX_DEPTH} operators deep"))
    } else {
        Ok(())
    }
}
