package io.weir.core.internal.config;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GlobTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "*",
        "agent_tx_bytes",
        "agent_tx_bytes**",
        "*_bytes",
        "a*t*s",
        "agent_?x_*",
        "agent_[tr]x_*",
        "agent_[s-u]x_*",
        "agent_[!r]x_*",
        "agent_[]t]x_*",
        "agent\\_tx_bytes"
      })
  void matches(String glob) {
    assertThat(Glob.matches(glob, "agent_tx_bytes")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "agent_tx",
        "agent_tx_bytes?",
        "agent_tx_bytes_total",
        "agent_[!t]x_*",
        "agent_[tx_*",
        "agent.*",
        "\\*",
        "*\\"
      })
  void doesNotMatch(String glob) {
    assertThat(Glob.matches(glob, "agent_tx_bytes")).isFalse();
  }

  @Test
  @Timeout(60)
  void manyStarsDoNotTakeExponentialTime() {
    assertThat(Glob.matches("*a".repeat(40) + "b", "a".repeat(80))).isFalse();
  }
}
