from benchmarks.fuzz.campaign import main

main()
