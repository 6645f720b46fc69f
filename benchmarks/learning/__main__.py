from benchmarks.learning.command import main

main()
