package io.weir.cli.promql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.spi.SettingException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelectorTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      value = {
        "job=weir; {job=\"weir\"}",
        "{job=\"weir\"}; {job=\"weir\"}",
        "'{ job = \"weir\", }'; {job=\"weir\"}",
        "job='a,b}', zone!=x; {job='a,b}',zone!=\"x\"}",
        "cluster=~east|w\\d,job!~\"a\\\"b\"; {cluster=~\"east|w\\\\d\",job!~\"a\\\"b\"}",
        "job=shop/weir,instance=10.0.0.5:9464; {job=\"shop/weir\",instance=\"10.0.0.5:9464\"}",
      })
  void matchersAreReadAsPeopleTypeThem(String typed, String sent) {
    assertThat(Selector.parse(List.of(typed))).hasToString(sent);
  }

  @Test
  void severalOptionsAllHold() {
    assertThat(Selector.parse(List.of("a=1", "{b=2}"))).hasToString("{a=\"1\",b=\"2\"}");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "weir",
        "job=",
        "job=~",
        "job==weir",
        "job=weir cluster=east",
        "job=\u201cweir\u201d",
        "up{job=\"weir\"}",
        "{job=\"a\"} or {job=\"b\"}",
        "__name__=up"
      })
  void anythingElseIsRefusedWithAnExample(String typed) {
    assertThatThrownBy(() -> Selector.parse(List.of(typed)))
        .isInstanceOf(SettingException.class)
        .hasMessageContainingAll("Invalid --selector", "job=weir");
  }
}
