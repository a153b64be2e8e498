//! Configurations built in Rust, and the calls between their modules.

use crate::support::outcome;
use expect_test::expect;
use opgraph::config::build::{
    Block, Builder, ModuleCall, Resource, Variable, expr, list, object, template,
};
use opgraph::{Config, Type, Value};

#[test]
fn a_provider_may_be_called_null() {
    let aliases = object([("configuration_aliases", expr("[null.x]"))]);
    let child = Config::builder()
        .block(Block::new("terraform").block(Block::new("required_providers").set("null", aliases)))
        .resource(Resource::new("null_resource", "r").provider("null.x"));
    let call = ModuleCall::new("m", child).set("providers", expr("{ null = null, null.x = null }"));
    assert_eq!(outcome(Config::builder().module(call).build()), "");
}

#[test]
fn calls_are_checked_against_their_modules() {
    let requires = |source: &str| {
        let entry =
            object([("source", source.into()), ("configuration_aliases", list([expr("a.x")]))]);
        Config::builder()
            .block(Block::new("terraform").block(Block::new("required_providers").set("a", entry)))
    };
    let configures = Config::builder().block(Block::new("provider").label("a").set("region", "x"));
    let passing = |call: ModuleCall| call.set("providers", expr("{ a.x = a }"));
    let root = Config::builder()
        .module(
            ModuleCall::new("arguments", Config::builder().variable(Variable::new("name")))
                .set("nmae", 1),
        )
        .module(ModuleCall::new("unpassed", requires("hashicorp/a")))
        .module(passing(ModuleCall::new("passed", requires("hashicorp/a"))))
        .module(passing(ModuleCall::new("mismatch", requires("corp/a"))))
        .module(
            ModuleCall::new("overridden", configures.clone()).set("providers", expr("{ a = a }")),
        )
        .module(
            ModuleCall::new(
                "counted",
                Config::builder().module(ModuleCall::new("inner", configures)),
            )
            .count(2),
        )
        .module(ModuleCall::new("imports", Config::builder().block(Block::new("import"))));
    expect![[r#"
        built.tf:3 Error: Unsupported argument. The module has no variable named "nmae". Did you mean "name"?
        built.tf:1 Error: Missing required argument. The module's variable "name" has no default, so the call must set it.
        built.tf:5 Error: Missing required provider configuration. The module needs a.x. Pass it in the "providers" argument.
        built.tf:12 Error: Provider type mismatch. a is a configuration of registry.opentofu.org/hashicorp/a, but the module's a.x stands for registry.opentofu.org/corp/a.
        built.tf:16 Error: Cannot override provider configuration. The module configures a itself, so it cannot also be passed in.
        built.tf:20 Error: Module is incompatible with count, for_each, enabled and depends_on. a is configured at counted.inner/built.tf line 1. Configure it in the caller and pass it in.
        imports/built.tf:1 Error: Missing required argument. This block must set "to".
        imports/built.tf:1 Error: Missing required argument. This block must set "id".
    "#]].assert_eq(&outcome(root.build()));
}

#[test]
fn the_builder_accepts_code_of_any_layout() {
    let resource = Resource::new("a_t", "r")
        .for_each(expr("var.on # why\n  ? var.m\n  : {} // end"))
        .set("heredocs", list([expr("<<E\na\nE"), template("\"${upper(\"a\")}\"\n\\")]))
        .depends_on(["a_t.s", "module.m"])
        .ignore_changes(["tags[\"a\"]"])
        .create_before_destroy()
        .postcondition("self.ok", "not ok");
    let numbers = Value::tuple([1.into()]).convert(&Type::set(Type::Number)).unwrap();
    let builder = Config::builder()
        .variable(
            Variable::new("m")
                .ty("map(object({\n  a = string\n}))")
                .validation("var.m != {}", "empty"),
        )
        .variable(Variable::new("numbers").default(numbers))
        .resource(resource);
    assert_eq!(
        builder.build().unwrap().variables().map(|v| v.is_required()).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn nothing_given_to_the_builder_escapes_its_place() {
    let breakout = "1\n}\nvariable \"extra\" {\ndefault = 1";
    let with = |value| Config::builder().local("x", value);
    for text in [breakout, "\"\n}\nvariable \"extra\" {}\n#", "${", "$${%{", "\\"] {
        let built = with(object([(text, text)]))
            .variable(Variable::new("v").set("description", text))
            .build()
            .unwrap();
        assert_eq!(built.variables().map(|v| v.description()).collect::<Vec<_>>(), [Some(text)]);
    }
    let faulty: [Builder; 7] = [
        with(expr(breakout)),
        with(expr("1 /*")),
        with(template("${a")),
        with(list([Value::from("hunter2").sensitive()])),
        with(Value::unknown(Type::String).into()),
        Config::builder().local("a = 1\nb", 1),
        Config::builder().resource(Resource::new("a", "b\" {}\n#")),
    ];
    expect![[r#"
        <expr>:2 Error: Extra text after expression. Only one expression is expected.
        <expr>:1 Error: Unclosed comment. No "*/" ends this comment.
        <template>:1 Error: Unclosed bracket. The text ends before the "}" that should close this.
        Error: A sensitive or unknown value cannot be written into a configuration. Its text is shown in errors and kept in saved plans. Declare a variable and pass the value in that.
        Error: A sensitive or unknown value cannot be written into a configuration. Its text is shown in errors and kept in saved plans. Declare a variable and pass the value in that.
        Error: Invalid name. "a = 1\nb" cannot name an argument or a kind of block. A name starts with a letter or underscore, and goes on with those, digits or dashes.
        built.tf:1 Error: Invalid resource name. A name starts with a letter or underscore, and goes on with those, digits or dashes.
    "#]].assert_eq(&faulty.map(|builder| outcome(builder.build())).concat());
}
