; The tags are explained in ../terms.py.

(block) @block
[(elif_clause) (else_clause) (except_clause) (finally_clause)] @spliced
(elif_clause "elif" @clause)
(else_clause "else" @clause)
(except_clause "except" @clause)
(finally_clause "finally" @clause)
(decorated_definition definition: (_) @spliced)
(pass_statement) @ignored
(class_definition superclasses: (argument_list) @ignored (#eq? @ignored "()"))
(parenthesized_expression) @wrapper
[(subscript "," @word) (tuple_pattern "," @word) (pattern_list "," @word) (case_clause "," @word)]
[(string) (concatenated_string)] @string
[(string_content) (format_specifier)] @text
[(string_start) (string_end)] @quote
(interpolation) @interpolation
(interpolation "=") @verbatim
[
  (binary_operator) (boolean_operator) (comparison_operator) (conditional_expression) (not_operator) (unary_operator)
  (lambda) (await) (named_expression) (expression_list)
] @loose

(function_definition name: (_) @name @target) @function
(class_definition name: (_) @name @target)
[(import_statement) (import_from_statement) (future_import_statement)] @import
(import_from_statement module_name: (_) @subject)
(import_from_statement name: (dotted_name) @target @item)
(import_statement name: (dotted_name . (identifier) @target) @item)
(aliased_import alias: (_) @target) @item
(expression_statement (assignment left: (_) @target @subject right: (_)? @value))
(expression_statement (augmented_assignment left: (_) @subject))
(expression_statement [(call function: (_) @subject) (await (call function: (_) @subject))])
[(return_statement) (raise_statement) (expression_statement (yield))] @result
(for_statement left: (_) @target)
(named_expression name: (_) @target)
(as_pattern_target) @target
(parameters [(identifier) @parameter (_ . (identifier) @parameter)])
(attribute) @member
(subscript) @unbound

([(argument_list (_) @item) (parameters (_) @item) (lambda_parameters (_) @item) (with_clause (_) @item)])
([(list (_) @item @row) (set (_) @item @row) (tuple (_) @item @row) (expression_list (_) @item) (dictionary (_) @item @row)])
(keyword_argument) @keyword @labelled
[(pair) (default_parameter) (typed_default_parameter) (typed_parameter)] @labelled
(decorator) @decorator
(boolean_operator left: (_) @operand right: (_) @operand)
[(if_statement condition: (_) @condition) (elif_clause condition: (_) @condition) (if_clause (_) @condition)]
(conditional_expression "if" (_) @condition "else")
(except_clause value: [(as_pattern . (_) @handled) (identifier) @handled (attribute) @handled (tuple) @handled])
(with_statement) @context
(union_pattern (_) @operand)
[(break_statement) (continue_statement)] @jump
[
  (return_statement (string) @output) (assignment right: (string) @output) (pair value: (string) @output)
  (conditional_expression (string) @output)
]
; The version has five parts, so it never equals the two or three that it is compared with.
((comparison_operator . (_) @_left ["<" "<=" ">" ">="] @boundary) (#not-eq? @_left "sys.version_info"))
[(integer) (float)] @number
[(true) (false)] @truth
(none) @nothing
((string (string_start) @_prefix) @pattern (#match? @_prefix "^[rR]"))
((call function: (_) @_re arguments: (argument_list . (string) @pattern)) (#match? @_re "^re\\.(compile|\\w*match|search|sub|split|find)"))
((assignment left: (identifier) @_name) @index (#match? @_name "^__(all|slots)__$"))
(call) @call
((call function: (attribute object: (_) @input attribute: (_) @_method)) @filter
 (#match? @_method "^([lr]?strip|lower|upper|casefold|replace|remove(pre|suf)fix)$"))
((call function: (_) @_function arguments: (argument_list . (_) @input)) @filter
 (#match? @_function "^(\\w+\\.)*(sorted|reversed|abs|(abs|norm|real)path|expanduser|escape|(un)?quote)$"))

((raise_statement (call function: (_) @_error arguments: (argument_list (_) @message)))
 (#match? @_error "(Error|Exception|Warning|Exit)$"))
((raise_statement (call arguments: (argument_list [(string) (concatenated_string) (keyword_argument)] @message)))
 (#match? @message "\\w \\w"))
((_ (expression_statement (assignment left: (identifier) @_text right: (_) @message))
    . (raise_statement (call arguments: (argument_list (identifier) @_used))))
 (#eq? @_text @_used))
(assert_statement (_) (_) @message)
((call function: (_) @_warn arguments: (argument_list . (_) @message)) (#match? @_warn "^(warnings\\.)?warn$"))
((expression_statement
   (call function: (attribute object: (_) @logger attribute: (_) @_level) arguments: (argument_list . (_) @message)))
 (#match? @_level "^(debug|info|warning|error|exception|critical)$"))
