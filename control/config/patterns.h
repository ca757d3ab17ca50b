/* What values look like, as the regular expressions of JSON Schema. They let an editor mark a slip early. They accept
 * all that the readers do, and more: the readers decide. */
#pragma once

#define NUMBER_PATTERN "[0-9][0-9_]*"
#define DURATION_PATTERN "([0-9.]+ *([nNuUmM]?[sS]|[mMhHdD]) *)*[0.]* *"
#define PERCENT_PATTERN "[0-9.]+ *%|[0.]+ *"
#define RATE_PATTERN NUMBER_PATTERN "/[sSmMhH]"
#define RANGE_PATTERN " *" NUMBER_PATTERN "(- *" NUMBER_PATTERN ")?"
#define NONE_PATTERN "[nN][oO][nN][eE]"
#define BYTES_PATTERN "([0-9a-fA-F]{2})+"
#define MAC_PATTERN "[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}"
#define ADDRESS_PATTERN "([0-9]{1,3}(\\.[0-9]{1,3}){3}|\\[?[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*\\]?)"
#define NETWORK_PATTERN ADDRESS_PATTERN "(/[0-9]+)?"
#define LISTEN_PATTERN "([tT][cC][pP]|[uU][dD][pP]|[sS][cC][tT][pP]|[aA][nN][yY])://[0-9a-fA-F:./\\[\\]_-]+"
