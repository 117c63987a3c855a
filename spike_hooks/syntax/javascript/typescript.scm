; What TypeScript adds to tags.scm.

[(required_parameter) (optional_parameter)] @wrapper @labelled
[(required_parameter value: (_) @unbound) (type_annotation) @unbound]
[(abstract_class_declaration name: (_) @name @target) (enum_declaration name: (_) @name @target)]
(public_field_definition name: (_) @target @subject value: (_)? @value)
(enum_body (_) @item @row)
(as_expression) @loose
