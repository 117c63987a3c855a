; The tags are explained in ../terms.py.

[(statement_block) (class_body) (switch_body)] @block
[(switch_case ":" @opener) (switch_default ":" @opener)]
[
  (if_statement consequence: (_) @body) (else_clause (_) @body) (while_statement body: (_) @body)
  (for_statement body: (_) @body) (for_in_statement body: (_) @body)
]
[(else_clause) (catch_clause) (finally_clause)] @spliced
(else_clause (if_statement) @spliced)
(else_clause "else" @clause)
(catch_clause "catch" @clause)
(finally_clause "finally" @clause)
(export_statement declaration: (_) @spliced)
(empty_statement) @ignored
((parenthesized_expression) @wrapper (#not-match? @wrapper "\\?\\."))
(for_statement [";" @word (empty_statement) @word])
(string) @string
[(string_fragment) (regex_pattern)] @text
(template_substitution) @interpolation
[
  (binary_expression) (ternary_expression) (unary_expression) (await_expression) (arrow_function) (object)
  (assignment_expression) (sequence_expression)
] @loose

[
  (function_declaration) (generator_function_declaration) (method_definition)
  (arrow_function) (function_expression) (generator_function)
] @function
[
  (function_declaration name: (_) @name @target) (generator_function_declaration name: (_) @name @target)
  (method_definition name: (_) @name @target) (class_declaration name: (_) @name @target)
]
(variable_declarator name: (_) @name value: [(arrow_function) (function_expression) (generator_function)])
((expression_statement [
   (call_expression function: (_) @_runner arguments: (arguments . (_) @name))
   (await_expression (call_expression function: (_) @_runner arguments: (arguments . (_) @name)))])
 (#match? @_runner "^((t\\.)?(it|test|specify)|describe|suite|context)\\b"))
(import_statement source: (_) @subject) @import
[(import_clause (identifier) @target) (namespace_import (identifier) @target)]
[(import_specifier name: (_) @target !alias) (import_specifier alias: (_) @target)]
(variable_declarator name: (_) @target @subject value: (_)? @value)
(expression_statement (assignment_expression left: (member_expression) @target right: (_) @value))
(expression_statement [
  (assignment_expression left: (_) @subject) (augmented_assignment_expression left: (_) @subject)
  (call_expression function: (_) @subject) (await_expression (call_expression function: (_) @subject))])
[(return_statement) (throw_statement)] @result
(formal_parameters (_) @parameter @item)
(member_expression) @member
[(assignment_pattern right: (_) @unbound) (object_assignment_pattern right: (_) @unbound) (pair_pattern key: (_) @unbound)]

[(arguments (_) @item) (named_imports (_) @item) (export_clause (_) @item) (object_pattern (_) @item)]
[(array (_) @item @row) (object (_) @item @row)]
[(pair) (assignment_pattern) (object_assignment_pattern) (method_definition)] @labelled
(decorator) @decorator
(binary_expression left: (_) @operand operator: ["&&" "||" "??"] right: (_) @operand)
[(if_statement condition: (_ (_) @condition)) (ternary_expression condition: (_) @condition)]
(binary_expression operator: ["<" "<=" ">" ">="] @boundary)
(continue_statement !label) @jump
(if_statement consequence: [(break_statement !label) @jump (statement_block (break_statement !label) @jump)])
[
  (return_statement (string) @output) (assignment_expression right: (string) @output) (pair value: (string) @output)
  (variable_declarator value: (string) @output) (ternary_expression (string) @output)
]
(number) @number
[(true) (false)] @truth
[(null) (undefined)] @nothing
(regex) @pattern
(call_expression) @call
((call_expression function: (member_expression object: (_) @input property: (_) @_method)) @filter
 (#match? @_method "^(trim(Start|End)?|to(Lower|Upper)Case|replace(All)?|filter|sort|toSorted|reverse|toReversed)$"))
((call_expression function: (_) @_function arguments: (arguments . (_) @input)) @filter
 (#match? @_function "^(Math\\.abs|(en|de)codeURI(Component)?|path\\.normalize)$"))
((call_expression function: (_) @_each arguments: (arguments (array) @table)) (#match? @_each "\\.(each|for)$"))

((new_expression constructor: (_) @_error arguments: (arguments . (_) @message)) (#match? @_error "(Error|Exception)$"))
((expression_statement (call_expression
   function: (member_expression object: (_) @logger property: (_) @_level) arguments: (arguments . (_) @message)))
 (#match? @_level "^(debug|info|warn|error)$"))
