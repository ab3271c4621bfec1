//! Parses types and their definitions.

use super::Parser;
use crate::limits::MAX_TYPE_DEPTH;
use crate::text::SCALAR_NAMES;
use crate::{Attrs, Error, ImageType, Member, Result, Type, TypeKind};

/// The text nests only pointers and vector constants, so this is generous.
const MAX_TEXT_DEPTH: u32 = 16;
const LANE_COUNTS: [u32; 5] = [2, 3, 4, 8, 16];

enum Body {
    Kind(TypeKind),
    Struct(Vec<Member>),
}

impl<'a> Parser<'a> {
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_TEXT_DEPTH {
            return Err(Error::limit(format!("types or constants nest deeper than {MAX_TEXT_DEPTH} on one line")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        if let Some(ty) = self.lexer.try_word(|word| self.types.get(word).copied()) {
            return Ok(ty);
        }
        let body = self.nested(Self::type_body)?;
        self.make_type(body, Attrs::NONE)
    }

    pub(super) fn type_definition(&mut self, name: &'a str) -> Result<()> {
        self.lexer.advance();
        self.lexer.expect('=')?;
        if self.lexer.eat_word("forward") {
            let class = self.lexer.enumerant("a storage class")?;
            let (_, attrs) = self.attributes()?;
            self.types.insert(name, self.module.types.declare_pointer(class, attrs));
            return Ok(());
        }
        let body = self.type_body()?;
        let (_, attrs) = self.attributes()?;
        let ty = match (self.types.get(name), body) {
            (None, body) => self.make_type(body, attrs)?,
            (Some(&ty), Body::Kind(TypeKind::Pointer { pointee, .. })) if self.module.types.is_forward_declared(ty) => {
                self.module.types.define_pointer(ty, pointee);
                ty
            }
            _ => return Err(Error::malformed(format!("{name} is defined twice"))),
        };
        let source_name = self.name()?;
        self.module.types.set_name(ty, source_name);
        self.types.insert(name, ty);
        Ok(())
    }

    fn make_type(&mut self, body: Body, attrs: Attrs) -> Result<Type> {
        let ty = match body {
            Body::Kind(kind) => self.module.types.decorated(kind, attrs),
            Body::Struct(members) => self.module.types.add_struct(members, attrs),
        };
        if self.module.types.depth(ty) > MAX_TYPE_DEPTH {
            return Err(Error::limit(format!("types nest deeper than {MAX_TYPE_DEPTH}")));
        }
        Ok(ty)
    }

    fn type_body(&mut self) -> Result<Body> {
        if let Some(ty) =
            self.lexer.try_word(|word| scalar_or_vector(word).map(|(ty, count)| self.module.types.vector(ty, count)))
        {
            return Ok(Body::Kind(self.module.types.kind(ty)));
        }
        let keyword = self.lexer.word("a type", Some)?;
        let kind = match keyword {
            "sampler" => TypeKind::Sampler,
            "acceleration_structure" => TypeKind::AccelerationStructure,
            "ray_query" => TypeKind::RayQuery,
            "struct" => {
                self.lexer.expect('<')?;
                return self.list('>', |this| Ok(Member { ty: this.ty()?, name: this.name()? })).map(Body::Struct);
            }
            _ if self.lexer.eat('<') => {
                let kind = self.type_arguments(keyword)?;
                self.lexer.expect('>')?;
                kind
            }
            _ => return Err(Error::malformed(format!("`{keyword}` is no type"))),
        };
        Ok(Body::Kind(kind))
    }

    fn type_arguments(&mut self, keyword: &str) -> Result<TypeKind> {
        let count = |this: &mut Self| this.lexer.word("2, 3, 4, 8 or 16", lane_count);
        let small = |this: &mut Self| this.lexer.number::<u8>();
        Ok(match keyword {
            "vector" => {
                let count = self.argument(count)?;
                let component = self.ty()?;
                if !matches!(self.module.types.kind(component), TypeKind::Other(_)) {
                    return Err(Error::malformed("a vector of scalars is written like f32x4"));
                }
                TypeKind::Vector { count, component }
            }
            "matrix" => TypeKind::Matrix { count: self.argument(count)?, column: self.ty()? },
            "array" => TypeKind::Array { length: self.argument(Self::defined_operand)?, element: self.ty()? },
            "runtime_array" => TypeKind::RuntimeArray { element: self.ty()? },
            "sampled" => TypeKind::SampledImage { image: self.ty()? },
            "ptr" => TypeKind::Pointer {
                class: self.argument(|this| this.lexer.enumerant("a storage class"))?,
                pointee: self.ty()?,
            },
            "image" => TypeKind::Image(ImageType {
                dim: self.argument(|this| this.lexer.enumerant("a dimensionality"))?,
                depth: self.argument(small)?,
                arrayed: self.argument(small)? != 0,
                multisampled: self.argument(small)? != 0,
                sampled: self.argument(small)?,
                format: self.argument(|this| this.lexer.enumerant("an image format"))?,
                component: self.ty()?,
            }),
            "other" => {
                let op = self.op()?;
                let ids = self.operands(Self::defined_operand)?;
                let literals = self.literals()?;
                TypeKind::Other(self.module.values.intern(op, Type::VOID, &ids, &literals))
            }
            _ => return Err(Error::malformed(format!("`{keyword}` is no type"))),
        })
    }

    fn argument<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = parse(self)?;
        self.lexer.expect(',').map(|()| parsed)
    }
}

fn lane_count(word: &str) -> Option<u32> {
    word.parse().ok().filter(|count| LANE_COUNTS.contains(count))
}

fn scalar_or_vector(word: &str) -> Option<(Type, u32)> {
    let (scalar, count) = match word.split_once('x') {
        Some((scalar, count)) if scalar != "void" => (scalar, lane_count(count)?),
        _ => (word, 1),
    };
    SCALAR_NAMES.iter().find(|&&(name, _)| name == scalar).map(|&(_, ty)| (ty, count))
}
