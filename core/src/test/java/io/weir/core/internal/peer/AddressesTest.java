package io.weir.core.internal.peer;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressesTest {
  @ParameterizedTest
  @CsvSource({
    "10.0.0.1:5000, 10.0.0.1",
    "node-1.example:80, node-1.example",
    "[fe80::1%eth0]:5000, fe80::1%eth0",
    "fe80::1, fe80::1",
    "::1, ::1",
    "/10.0.0.1:5000, 10.0.0.1",
    "/[::1]:5000, ::1",
    "node/10.0.0.1:5000, node",
    "tcp://node:5000, node",
    "grpc+tls://node:5000/shuffle, node",
    "redis://me:hunter2@[::1]:5000/0, ::1",
    "https://user:pw@store.test/key?X-Amz-Signature=SECRET, store.test",
    "https://store.test?sig=SECRET@x, store.test",
    "https://store.test/users/a@b, store.test",
    "s3://KEY:SE/CR#ET@my_bucket/key, my_bucket",
    "amqp://me:p@ss@broker:5672, broker",
    "jdbc:postgresql://db:5432/x?password=SECRET, db",
    "jdbc:sqlserver://db:1433;user=sa;password=SE@CRET, db",
    "jdbc:sqlserver://db;Access Token=SECRET, db",
    "smb://domain;me:SECRET@files/share, files",
    "s3://KEY:/SECRET@my_bucket/key, my_bucket",
    "redis://me:#SECRET@cache, cache",
    "node:5000?password=SECRET, node",
    "store.test/key?X-Amz-Signature=SECRET, store.test/key",
    "Endpoint=sb://bus/;SharedAccessKey=SECRET, Endpoint=sb://bus/",
    "role=prefill;rank=0, role=prefill;rank=0",
    "me:SECRET@node:5000, node",
    "unix:///run/a.sock?token=SECRET, unix:///run/a.sock",
    "/run/engine.sock, /run/engine.sock",
    "decode-3, decode-3"
  })
  void defaultNameIsTheHostWithoutItsPort(String address, String name) {
    assertThat(Addresses.host(address)).isEqualTo(name);
    assertThat(Addresses.withoutSecrets(address)).doesNotContain("CRET");
  }
}
