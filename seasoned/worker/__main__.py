from seasoned.worker.background import main

main()
