from .checkpoint import remove_checkpoint as remove_checkpoint
from .comparison import compare as compare
from .search import GridSearchCV as GridSearchCV
from .search import RandomizedSearchCV as RandomizedSearchCV
from .search import SearchProgress as SearchProgress
from .threshold import tune_threshold as tune_threshold
from .validation import cross_validate as cross_validate
