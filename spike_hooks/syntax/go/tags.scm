; The tags are explained in ../terms.py.

[(block) (import_spec_list)] @block
[(expression_switch_statement "{" @opener) (type_switch_statement "{" @opener) (select_statement "{" @opener)]
[(expression_case ":" @opener) (type_case ":" @opener) (communication_case ":" @opener) (default_case ":" @opener)]
(if_statement "else" @clause)
(if_statement alternative: (if_statement) @spliced)
(empty_statement) @ignored
(parenthesized_expression) @wrapper
(for_clause ";" @word)
[(interpreted_string_literal) (raw_string_literal)] @string
[(binary_expression) (unary_expression)] @loose

[(function_declaration name: (_) @name @target) (method_declaration name: (_) @name @target) (func_literal)] @function
((expression_statement (call_expression function: (_) @_runner arguments: (argument_list . (interpreted_string_literal) @name)))
 (#eq? @_runner "t.Run"))
[(import_declaration) (import_spec)] @import
[(import_spec name: (_) @target) (import_spec !name path: (_) @target)]
(short_var_declaration left: (_) @target @subject)
[(var_spec name: (_) @target) (const_spec name: (_) @target) (type_spec name: (_) @target) (field_declaration name: (_) @target)]
[(assignment_statement left: (_) @subject) (expression_statement (call_expression function: (_) @subject))]
(return_statement) @result

[(argument_list (_) @item) (parameter_list (_) @item) (literal_value (_) @item @row)]
(keyed_element) @labelled
(binary_expression left: (_) @operand operator: ["&&" "||"] right: (_) @operand)
(if_statement condition: (_) @condition)
(binary_expression operator: ["<" "<=" ">" ">="] @boundary)
[(int_literal) (float_literal)] @number
[(true) (false)] @truth
(call_expression) @call
((composite_literal type: (_) @_row body: (_) @table) (#match? @_row "^(\\[\\]|map\\[string\\])(struct\\b|\\w*([Cc]ase|[Tt]est))"))

((call_expression function: (_) @_error arguments: (argument_list . (_) @message))
 (#match? @_error "^(errors\\.New|fmt\\.Errorf)$"))
