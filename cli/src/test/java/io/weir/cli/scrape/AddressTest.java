package io.weir.cli.scrape;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.spi.SettingException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressTest {
  @ParameterizedTest
  @CsvSource({
    "9090, http://127.0.0.1:9090/metrics",
    ":9090, http://127.0.0.1:9090/metrics",
    "9090/stats, http://127.0.0.1:9090/stats",
    "node-7:9090/, http://node-7:9090/metrics",
    "10.0.0.7, http://10.0.0.7/metrics",
    "prefill_1:9090, http://prefill_1:9090/metrics",
    "[::1]:9090, http://[::1]:9090/metrics",
    "' \"HTTPS://node:1\" ', https://node:1/metrics",
    "http://node/actuator/prometheus?a=b#c, http://node/actuator/prometheus?a=b",
    "node/\u00e9, http://node/%C3%A9"
  })
  void isCompleted(String typed, String url) {
    assertThat(Address.parse(typed)).hasToString(url);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "0",
        "65536",
        "node:port",
        "file:///tmp/x",
        "/tmp/x",
        "::1",
        "a b",
        "a/%",
        "[1]"
      })
  void anythingElseIsRefusedWithTheValidForms(String typed) {
    assertThatThrownBy(() -> Address.parse(typed))
        .isInstanceOf(SettingException.class)
        .hasMessageContaining("\"" + typed + "\" is not an endpoint. Give a port");
  }

  @Test
  void passwordIsNeverRepeated() {
    assertThatThrownBy(() -> Address.parse("http://me:secret@node:9090"))
        .hasMessageContaining("--token-file")
        .hasMessageNotContaining("secret");
  }

  @Test
  void queryIsNeverRepeated() {
    assertThatThrownBy(() -> Address.parse("node:port/metrics?key=secret"))
        .hasMessageContaining("node:port/metrics")
        .hasMessageNotContaining("secret");
  }
}
