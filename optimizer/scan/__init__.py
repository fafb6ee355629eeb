"""Find slow functions: a static pass picks suspects, and the sandbox measures them."""
