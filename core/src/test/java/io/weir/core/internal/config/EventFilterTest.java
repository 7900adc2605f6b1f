package io.weir.core.internal.config;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.EventType;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EventFilterTest {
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
        "agent_[^r]x_*",
        "agent\\_tx_bytes"
      })
  void matches(String glob) {
    assertThat(EventFilter.events(List.of(glob))).contains(EventType.TX_BYTES);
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
    assertThat(EventFilter.events(List.of(glob))).doesNotContain(EventType.TX_BYTES);
  }

  @Test
  @Timeout(60)
  void manyStarsDoNotTakeExponentialTime() {
    assertThat(EventFilter.events(List.of("*".repeat(80) + "z"))).isEmpty();
  }
}
