name: site
tunings:
  - {name: Nothing, advice: Nothing is left.}
