; What JSX adds to tags.scm.

(jsx_text) @text
(jsx_element) @verbatim
