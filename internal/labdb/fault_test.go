package labdb

const holderVariable = "LABDB_TEST_HOLDER"

func holdUntilLost(string) {}
