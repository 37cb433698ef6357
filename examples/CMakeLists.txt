# An example is also a test: its output must match `expected`, a regular expression.
function(espalier_example name expected)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE espalier::espalier)
  target_compile_options(${name} PRIVATE -O0)
  if(ESPALIER_BUILD_TESTS)
    add_test(NAME example_${name} COMMAND ${name})
    set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}" FAIL_REGULAR_EXPRESSION "Sanitizer")
  endif()
endfunction()

espalier_example(black_scholes "call 6.89, put 0.01\ncall 2.43, put 0.45\ncall 0.20, put 5.88\n")
espalier_example(demo "Fused: 1 kernel, 0 temporaries.*Result 0.667.*Unfused: .*Result 0.667")
espalier_example(dot_product "x . y = 32\ny . y = 77\n")
espalier_example(k_means "centers: ..1, 2., .10, 3., .5, 9..\n")
# The real axis lies in the set from -2 to 1/4.
espalier_example(mandelbrot "\n###########################################################[^#]")
