# The types of the names that built-in plugins lend to `oarlock`.
import oarlock_lang
from oarlock import proto as proto
from oarlock_paddle.dtypes import dtype_code as dtype_code
from oarlock_paddle.dtypes import dtype_from_code as dtype_from_code
from oarlock_paddle.messages import from_desc as from_desc
from oarlock_paddle.messages import parse_op as parse_op
from oarlock_paddle.messages import serialize_op as serialize_op
from oarlock_paddle.messages import to_desc as to_desc
from oarlock_tools.support.deriving import supported_ops as supported_ops
from oarlock_training.gradients.backward import append_backward as append_backward
from oarlock_training.gradients.backward import make_grad_op_descs as make_grad_op_descs
from oarlock_training.gradients.backward import make_grad_ops as make_grad_ops
from oarlock_training.gradients.functions import grad as grad
from oarlock_training.gradients.functions import value_and_grad as value_and_grad
from oarlock_training.gradients.pullback import pull_back as pull_back

lang = oarlock_lang
